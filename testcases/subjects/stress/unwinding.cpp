// Cancellation and exceptions through the wrappers of every call that blocks or calls back.
#include "stress.h"

#include <exception>
#include <exitsan.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <threads.h>
#include <vector>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t empty, entered;
static pthread_t parked;
static int ends[2], poller;
static char byte;
static iovec one_byte = {&byte, 1};
static msghdr message = {nullptr, 0, &one_byte, 1, nullptr, 0, 0};
static timespec far, span = {FIVE_MINUTES_S, 0};
static long unwound;

struct Counted {
    ~Counted()
    {
        BUMP(unwound);
    }
};

struct Held {
    Held()
    {
        pthread_mutex_lock(&lock);
    }
    ~Held()
    {
        pthread_mutex_unlock(&lock);
    }
};

static const std::vector<action> waits = {
    [] { Held(), pthread_cond_wait(&never, &lock); },
    [] { Held(), pthread_cond_timedwait(&never, &lock, &far); },
    [] { Held(), pthread_cond_clockwait(&never, &lock, CLOCK_REALTIME, &far); },
    [] { Held(), cnd_wait((cnd_t *)&never, (mtx_t *)&lock); },
    [] { Held(), cnd_timedwait((cnd_t *)&never, (mtx_t *)&lock, &far); },
    [] { sem_wait(&empty); },
    [] { sem_timedwait(&empty, &far); },
    [] { sem_clockwait(&empty, CLOCK_REALTIME, &far); },
    [] { pthread_join(parked, nullptr); },
    [] { pthread_timedjoin_np(parked, nullptr, &far); },
    [] { pthread_clockjoin_np(parked, nullptr, CLOCK_REALTIME, &far); },
    [] { thrd_join(parked, nullptr); },
    [] { REQUIRE(read(ends[0], &byte, 1) < 0); },
    [] { REQUIRE(readv(ends[0], &one_byte, 1) < 0); },
    [] { recv(ends[0], &byte, 1, 0); },
    [] { recvfrom(ends[0], &byte, 1, 0, nullptr, nullptr); },
    [] { recvmsg(ends[0], &message, 0); },
    [] { REQUIRE(write(ends[0], &byte, 1) < 0); },
    [] { REQUIRE(writev(ends[0], &one_byte, 1) < 0); },
    [] { send(ends[0], &byte, 1, 0); },
    [] { sendto(ends[0], &byte, 1, 0, nullptr, 0); },
    [] { sendmsg(ends[0], &message, 0); },
    [] { sleep(FIVE_MINUTES_S); },
    [] { usleep(FIVE_MINUTES_MS * 1000); },
    [] { nanosleep(&span, nullptr); },
    [] { thrd_sleep(&span, nullptr); },
    [] { clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &far, nullptr); },
    [] { poll(nullptr, 0, FIVE_MINUTES_MS); },
    [] { ppoll(nullptr, 0, &span, nullptr); },
    [] { pselect(0, nullptr, nullptr, nullptr, &span, nullptr); },
    [] {
        timeval time = {FIVE_MINUTES_S, 0};
        select(0, nullptr, nullptr, nullptr, &time);
    },
    [] {
        epoll_event event;
        epoll_wait(poller, &event, 1, FIVE_MINUTES_MS);
    },
};

static void *wait_for_ever(void *wait)
{
    Counted counted;
    sem_post(&entered);
    for (;;)
        ((action)wait)();
}

static void cancel_every_wait()
{
    uint64_t random = seeded(0);
    far = after_ms(CLOCK_REALTIME, FIVE_MINUTES_MS);
    parked = start_thread(wait_for_ever, (void *)park);
    sem_wait(&entered);
    for (long round = scaled(3); round > 0; round--) {
        for (action wait : waits) {
            void *result;
            pthread_t thread = start_thread(wait_for_ever, (void *)wait);
            sem_wait(&entered);
            usleep(pick(&random, 2) * pick(&random, 300));
            pthread_cancel(thread);
            REQUIRE(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
        }
    }
    pthread_cancel(parked);
    pthread_join(parked, nullptr);
    printf("%ld unwound\n", unwound);
}

// The wrappers take other paths while a teardown is under way.
static void cancellation()
{
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    while (send(ends[0], &byte, 1, MSG_DONTWAIT) == 1)
        continue;
    poller = epoll_create1(0);
    sem_init(&empty, 0, 0);
    sem_init(&entered, 0, 0);
    cancel_every_wait();
    atexit(cancel_every_wait);
}

// Under --provoke a poll is made in slices, and a cancellation may come just as one ends.
static void cancellation_of_short_polls()
{
    uint64_t random = seeded(0);
    sem_init(&entered, 0, 0);
    for (long round = scaled(300); round > 0; round--) {
        pthread_t thread = start_thread(
            wait_for_ever, (void *)+[] {
                timespec moment = {0, 1};
                ppoll(nullptr, 0, &moment, nullptr);
            });
        sem_wait(&entered);
        usleep(pick(&random, 100));
        pthread_cancel(thread);
        pthread_join(thread, nullptr);
    }
}

static void *pass_no_cancellation_point(void *)
{
    pthread_cancel(pthread_self());
    cycle_lock();
    atexit(ignore_exit);
    pthread_detach(start_thread(do_nothing, nullptr));
    dlclose(load(arguments[2]));
    signal(SIGSEGV, SIG_DFL);
    munmap(map_pages(1), PAGE);
    EXITSAN_TEARDOWN_BEGIN("work");
    free(opaque(malloc(10)));
    EXITSAN_TEARDOWN_END();
    return &byte;
}

static void pending_cancellation()
{
    void *result;
    pthread_join(start_thread(pass_no_cancellation_point, nullptr), &result);
    REQUIRE(result == &byte);
}

static void catch_from(action thrower)
{
    try {
        Counted counted;
        thrower();
    } catch (int number) {
        printf("caught %d after %ld\n", number, unwound);
    }
}

static void exceptions()
{
    struct sigaction action = {};
    action.sa_handler = [](int signal) { throw signal; };
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    for (long round = scaled(20); round > 0; round--) {
        catch_from(fault);
        run_threads(1, [](void *) -> void * {
            Counted counted;
            catch_from(fault);
            pthread_exit(nullptr);
        });
    }
    printf("%d\n", status_of([] {
               atexit([] { throw 1; });
               std::set_terminate([] { _exit(5); });
           }));
}

MAIN(CASE(cancellation), CASE(cancellation_of_short_polls), CASE(pending_cancellation),
     CASE(exceptions))
