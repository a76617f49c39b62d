// Neither a reader nor a thread that waits on a condition variable leaves its name in the lock.
// CASES: reader waiter waiter_and_condition
// OPTIONS: --hang-timeout=0.5
// NATIVE[waiter_and_condition]: hang
// EXPECT: error destroy-while-in-use "serve"
#include "common.h"

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_t server;
static bool stopping;

static void *serve(void *unused) // ROLE: use "serve"
{
    pthread_rwlock_rdlock(&table);
    pthread_mutex_lock(&mutex);
    while (!stopping)
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
    pthread_rwlock_unlock(&table);
    return unused;
}

static void finalize(void) // ROLE: destroy "finalize"
{
    if (FIXED) {
        pthread_mutex_lock(&mutex);
        stopping = true;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
        pthread_join(server, NULL);
    }
    if (is_case("reader"))
        pthread_rwlock_destroy(&table);
    else
        pthread_mutex_destroy(&mutex);
    if (is_case("waiter_and_condition"))
        pthread_cond_destroy(&changed);
}

int main(void)
{
    atexit(finalize);
    server = start_thread(serve, NULL); // ROLE: create
    await_threads_asleep();
}
