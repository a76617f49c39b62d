// The lock is alive when the worker calls for it, and is freed before that call returns.
// CASES: mutex rwlock
// EXPECT: error lock-after-destroy "look_up" "drop_cache"
#include "common.h"

static struct cache {
    long entries[4];
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
} * cache;
static pthread_t worker;
static sem_t asked;

static void *look_up(void *unused)
{
    sem_wait(&asked);
    if (is_case("mutex"))
        pthread_mutex_lock(&cache->mutex); // ROLE[mutex]: use
    else
        pthread_rwlock_rdlock(&cache->rwlock); // ROLE[rwlock]: use
    return unused;
}

static void drop_cache(void)
{
    pthread_mutex_lock(&cache->mutex);
    pthread_rwlock_wrlock(&cache->rwlock);
    sem_post(&asked);
    await_threads_asleep();
    if (FIXED) {
        pthread_rwlock_unlock(&cache->rwlock);
        pthread_mutex_unlock(&cache->mutex);
        pthread_join(worker, NULL);
    }
    free(cache); // ROLE: destroy "drop_cache"
    cache = NULL;
}

int main(void)
{
    cache = calloc(1, sizeof *cache);
    pthread_mutex_init(&cache->mutex, NULL);
    pthread_rwlock_init(&cache->rwlock, NULL);
    sem_init(&asked, 0, 0);
    atexit(drop_cache);
    worker = start_thread(look_up, NULL); // ROLE: create
}
