// Each way of giving a thread back counts, in main and in the last moments of exit.
#include "common.h"

#include <threads.h>

static void *work(void *result) { return result; }
static int work_c11(void *unused) { return 5; }
static int leave_c11(void *unused) { thrd_exit(6); }
static void *detach_self(void *unused) { return pthread_detach(pthread_self()), unused; }
static void *join_other(void *other) { return pthread_join(*(pthread_t *)other, NULL), NULL; }

static void join_all_ways(void)
{
    void *result;
    pthread_t thread = start_thread(work, &result);
    REQUIRE(pthread_join(thread, &result) == 0 && result == &result);
    for (thread = start_thread(work, NULL); pthread_tryjoin_np(thread, NULL) == EBUSY;)
        usleep(100);
    struct timespec deadline = after_ms(CLOCK_REALTIME, FIVE_MINUTES_MS);
    REQUIRE(pthread_timedjoin_np(start_thread(work, NULL), NULL, &deadline) == 0);
    deadline = after_ms(CLOCK_MONOTONIC, FIVE_MINUTES_MS);
    REQUIRE(pthread_clockjoin_np(start_thread(work, NULL), NULL, CLOCK_MONOTONIC, &deadline) == 0);
    thread = start_thread(work, NULL);
    pthread_join(start_thread(join_other, &thread), NULL);

    thrd_t c11;
    int code;
    thrd_create(&c11, work_c11, NULL);
    REQUIRE(thrd_join(c11, &code) == thrd_success && code == 5);
    thrd_create(&c11, leave_c11, NULL);
    REQUIRE(thrd_join(c11, &code) == thrd_success && code == 6);
}

static void detach_all_ways(void)
{
    pthread_t thread = start_thread(work, NULL);
    await_threads_finished();
    pthread_detach(thread);
    start_thread(detach_self, NULL);

    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    pthread_create(&thread, &detached, work, NULL);

    thrd_t c11;
    thrd_create(&c11, work_c11, NULL);
    thrd_detach(c11);
    await_threads_finished();
}

static pthread_t joined_last;
__attribute__((destructor)) static void unload(void) { pthread_join(joined_last, NULL); }

int main(void)
{
    join_all_ways();
    detach_all_ways();
    atexit(detach_all_ways);
    atexit(join_all_ways);
    joined_last = start_thread(work, NULL);
}
