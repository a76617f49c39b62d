// The worker wakes after the clean-up, sees under a lock that it is over, and touches nothing.
// CASES: sleep epoll_wait cond_clockwait
// OPTIONS: --provoke
#include "five_minute_waits.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t *inner;

static void *work(void *unused)
{
    for (;; wait_five_minutes()) {
        pthread_mutex_lock(&mutex);
        if (inner && pthread_mutex_lock(inner) == 0)
            pthread_mutex_unlock(inner);
        pthread_mutex_unlock(&mutex);
    }
}

static void clean_up(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_destroy(inner);
    free(inner);
    inner = NULL;
    pthread_mutex_unlock(&mutex);
}

int main(void)
{
    inner = calloc(1, sizeof *inner);
    atexit(clean_up);
    pthread_detach(start_thread(work, NULL));
    await_threads_asleep();
}
