// A forked child cannot join its parent's threads, and is not blamed for them.
#include "common.h"

static void *finish(void *unused) { return unused; }
static void *idle(void *stop) { return sem_wait(stop), NULL; }

int main(void)
{
    sem_t stop_first, stop;
    sem_init(&stop_first, 0, 0);
    sem_init(&stop, 0, 0);
    // The first must end after the second has begun. Else qemu 7.2 hands its number to the second,
    // and aborts when it hands that out again in the child.
    pthread_t finished = start_thread(idle, &stop_first), live = start_thread(idle, &stop);
    sem_post(&stop_first);
    while (count_threads_not_in("Z") > 1 + EMULATOR_THREADS)
        usleep(500);
    await_threads_asleep();
    pid_t child = fork();
    if (child == 0)
        exit(pthread_join(start_thread(finish, NULL), NULL));
    sem_post(&stop);
    pthread_join(finished, NULL);
    pthread_join(live, NULL);
    return child_status(child);
}
