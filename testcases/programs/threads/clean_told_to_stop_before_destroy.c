// A detached worker answers the handler before its lock is destroyed, and lives on a little.
#include "common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool stopping, stopped;

static void *serve(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (!stopping)
        pthread_cond_wait(&changed, &mutex);
    stopped = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
    sleep(FIVE_MINUTES_S);
    return unused;
}

static void finalize(void)
{
    pthread_mutex_lock(&mutex);
    stopping = true;
    pthread_cond_broadcast(&changed);
    while (!stopped)
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
    pthread_mutex_destroy(&mutex);
    pthread_cond_destroy(&changed);
}

int main(void)
{
    atexit(finalize);
    pthread_detach(start_thread(serve, NULL));
    await_threads_asleep();
}
