// Each of these exits takes twice the hang timeout, and makes progress of one kind throughout.
// CASES: computes sleeps timed_wait many_handlers joins_worker waits_for_lock waits_for_child
// CASES: moves_data timer_descriptor
// OPTIONS: --hang-timeout=400ms
#include "common.h"

#include <stdint.h>
#include <sys/timerfd.h>

enum { DURATION_MS = 800, STEPS = 16, STEP_US = DURATION_MS * 1000 / STEPS };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t signalled;

static void take_step(void) { usleep(STEP_US); }

static void read_timer(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct itimerspec once = {.it_value = after_ms(CLOCK_MONOTONIC, DURATION_MS)};
    uint64_t expiries;
    REQUIRE(timerfd_settime(timer, TFD_TIMER_ABSTIME, &once, NULL) == 0);
    REQUIRE(read(timer, &expiries, sizeof expiries) == sizeof expiries);
}

static void *compute(void *unused)
{
    pthread_mutex_lock(&mutex);
    sem_post(&signalled);
    for (long end = now_ms() + DURATION_MS; now_ms() < end;)
        continue;
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void read_from_child(bool trickles)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        for (int step = 0; trickles && step < STEPS; step++, take_step())
            REQUIRE(write(ends[1], ".", 1) == 1);
        _exit(!trickles && compute(NULL));
    }
    close(ends[1]);
    for (char byte; trickles && read(ends[0], &byte, 1) == 1;)
        putchar(byte);
    REQUIRE(child_status(child) == 0);
}

static void finish(void)
{
    struct timespec deadline = after_ms(CLOCK_REALTIME, DURATION_MS);
    if (is_case("computes"))
        compute(NULL);
    if (is_case("sleeps"))
        usleep(DURATION_MS * 1000);
    if (is_case("timer_descriptor"))
        read_timer();
    if (is_case("timed_wait"))
        sem_timedwait(&signalled, &deadline);
    if (is_case("joins_worker"))
        pthread_join(start_thread(compute, NULL), NULL);
    if (is_case("waits_for_lock")) {
        pthread_detach(start_thread(compute, NULL));
        sem_wait(&signalled);
        pthread_mutex_lock(&mutex);
    }
    if (is_case("waits_for_child") || is_case("moves_data"))
        read_from_child(is_case("moves_data"));
    puts("finished");
}

int main(void)
{
    sem_init(&signalled, 0, 0);
    atexit(finish);
    for (int step = 0; is_case("many_handlers") && step < STEPS; step++)
        atexit(take_step);
}
