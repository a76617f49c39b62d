// A timed wait on a semaphore stays in the kernel, so a signal always finds it there and ends it.
// OPTIONS: --provoke
#include "common.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/resource.h>

static void ignore(int signal) {}

static void *wait_for_signal(void *unused)
{
    sem_t never;
    sem_init(&never, 0, 0);
    struct timespec deadline = {time(NULL) + FIVE_MINUTES_S, 0};
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    REQUIRE(sem_timedwait(&never, &deadline) == -1 && errno == EINTR);
    getrusage(RUSAGE_THREAD, &after);
    REQUIRE(after.ru_nvcsw - before.ru_nvcsw < 10);
    return unused;
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    pthread_t waiter = start_thread(wait_for_signal, NULL);
    await_threads_asleep();
    usleep(100 * 1000);
    pthread_kill(waiter, SIGUSR1);
    pthread_join(waiter, NULL);
}
