// The woken side may destroy and unmap a lock while the waker is still inside its call.
#include "common.h"

struct handoff {
    sem_t done;
    pthread_mutex_t mutex;
    pthread_barrier_t barrier;
};

static void *work(void *argument)
{
    struct handoff *handoff = argument;
    pthread_mutex_lock(&handoff->mutex);
    pthread_barrier_wait(&handoff->barrier);
    sem_post(&handoff->done);
    pthread_mutex_unlock(&handoff->mutex);
    return NULL;
}

static void hand_off(void)
{
    for (int round = 0; round < 50; round++) {
        struct handoff *handoff = map_pages(1);
        sem_init(&handoff->done, 0, 0);
        pthread_mutex_init(&handoff->mutex, NULL);
        pthread_barrier_init(&handoff->barrier, NULL, 2);
        pthread_t worker = start_thread(work, handoff);
        pthread_barrier_wait(&handoff->barrier);
        pthread_barrier_destroy(&handoff->barrier);
        sem_wait(&handoff->done);
        sem_destroy(&handoff->done);
        pthread_mutex_lock(&handoff->mutex);
        pthread_mutex_unlock(&handoff->mutex);
        pthread_mutex_destroy(&handoff->mutex);
        munmap(handoff, PAGE);
        pthread_join(worker, NULL);
    }
}

int main(void)
{
    hand_off();
    atexit(hand_off);
}
