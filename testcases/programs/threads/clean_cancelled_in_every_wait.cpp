// Cancellation unwinds through each wrapper and runs the destructors above it.
#include "common.h"

#include <poll.h>

struct Cleanup {
    ~Cleanup() { puts("cleaned up"); }
};

static pthread_t bystander;

static void wait_on_condition()
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    timespec deadline = after_ms(CLOCK_REALTIME, FIVE_MINUTES_MS);
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&condition, &mutex, &deadline);
}

static void wait_on_semaphore()
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    sem_wait(&semaphore);
}

static void wait_on_pipe()
{
    int ends[2];
    REQUIRE(pipe(ends) == 0 && read(ends[0], ends, 1) != 0);
}

static void wait_on_thread() { pthread_join(bystander, nullptr); }
static void wait_in_poll() { poll(nullptr, 0, FIVE_MINUTES_MS); }
static void wait_in_sleep() { sleep(FIVE_MINUTES_S); }

static void *run(void *wait)
{
    Cleanup cleanup;
    for (;;)
        reinterpret_cast<action>(wait)();
}

static void cancel(pthread_t thread)
{
    void *result;
    await_threads_asleep();
    pthread_cancel(thread);
    REQUIRE(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void cancel_all()
{
    const action waits[] = {wait_on_condition, wait_on_semaphore, wait_on_pipe,
                            wait_on_thread,    wait_in_poll,      wait_in_sleep};
    bystander = start_thread(run, reinterpret_cast<void *>(park));
    for (action wait : waits)
        cancel(start_thread(run, reinterpret_cast<void *>(wait)));
    cancel(bystander);
}

int main()
{
    cancel_all();
    atexit(cancel_all);
}
