// A forked child cannot join its parent's threads, and is not blamed for them.
#include "common.h"

static void *finish(void *unused) { return unused; }
static void *idle(void *stop) { return sem_wait(stop), NULL; }

int main(void)
{
    sem_t stop;
    sem_init(&stop, 0, 0);
    pthread_t finished = start_thread(finish, NULL), live = start_thread(idle, &stop);
    await_threads_asleep();
    pid_t child = fork();
    if (child == 0)
        exit(pthread_join(start_thread(finish, NULL), NULL));
    sem_post(&stop);
    pthread_join(finished, NULL);
    pthread_join(live, NULL);
    return child_status(child);
}
