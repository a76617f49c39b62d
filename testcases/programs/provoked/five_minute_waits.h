/* Every call in which C can wait for five minutes, chosen by the name of the case. */
#include "common.h"

#include <poll.h>
#include <sys/epoll.h>
#include <threads.h>

static void wait_on_lock(const struct timespec *wall, const struct timespec *steady)
{
    sem_t semaphore;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    mtx_t mtx;
    cnd_t cnd;
    sem_init(&semaphore, 0, 0);
    mtx_init(&mtx, mtx_plain);
    cnd_init(&cnd);
    pthread_mutex_lock(&mutex);
    mtx_lock(&mtx);

    while (is_case("sem_timedwait") && sem_timedwait(&semaphore, wall) && errno == EINTR)
        continue;
    while (is_case("sem_clockwait") && sem_clockwait(&semaphore, CLOCK_MONOTONIC, steady) &&
           errno == EINTR)
        continue;
    while (is_case("cond_timedwait") && pthread_cond_timedwait(&condition, &mutex, wall) == 0)
        continue;
    while (is_case("cond_clockwait") &&
           pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, steady) == 0)
        continue;
    while (is_case("cnd_timedwait") && cnd_timedwait(&cnd, &mtx, wall) == thrd_success)
        continue;
    mtx_unlock(&mtx);
    pthread_mutex_unlock(&mutex);
}

static void wait_for_events(const struct timespec *period)
{
    struct timeval interval = {FIVE_MINUTES_S, 0};
    struct epoll_event event;
    int epoll = epoll_create1(0);
    if (is_case("poll"))
        poll(NULL, 0, FIVE_MINUTES_MS);
    if (is_case("ppoll"))
        ppoll(NULL, 0, period, NULL);
    if (is_case("select"))
        select(0, NULL, NULL, NULL, &interval);
    if (is_case("pselect"))
        pselect(0, NULL, NULL, NULL, period, NULL);
    if (is_case("epoll_wait"))
        epoll_wait(epoll, &event, 1, FIVE_MINUTES_MS);
    if (is_case("epoll_pwait"))
        epoll_pwait(epoll, &event, 1, FIVE_MINUTES_MS, NULL);
    close(epoll);
}

static NOINLINE void wait_five_minutes(void)
{
    const struct timespec period = {FIVE_MINUTES_S, 0};
    const struct timespec wall = after_ms(CLOCK_REALTIME, FIVE_MINUTES_MS);
    const struct timespec steady = after_ms(CLOCK_MONOTONIC, FIVE_MINUTES_MS);
    if (is_case("sleep"))
        sleep(FIVE_MINUTES_S);
    if (is_case("usleep"))
        usleep(FIVE_MINUTES_MS * 1000);
    if (is_case("nanosleep"))
        for (struct timespec left = period; nanosleep(&left, &left) != 0;)
            continue;
    if (is_case("clock_nanosleep"))
        clock_nanosleep(CLOCK_MONOTONIC, 0, &period, NULL);
    while (is_case("absolute_sleep") &&
           clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &steady, NULL))
        continue;
    if (is_case("thrd_sleep"))
        thrd_sleep(&period, NULL);
    wait_for_events(&period);
    wait_on_lock(&wall, &steady);
}
