/* The program of the kept records: a child crashes in exit, and then the parent ends a pool that
 * is in use, locks a destroyed mutex, and hangs in a join. */
#include <exitsan.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t worker;

static void *wait_for_ever(void *unused)
{
    pause();
    return unused;
}

static void join_worker(void)
{
    pthread_join(worker, NULL);
}

int main(void)
{
    if (fork() == 0)
        return atexit(abort);
    wait(NULL);

    EXITSAN_POOL_CREATE(1, "names");
    EXITSAN_POOL_ACQUIRE(1, 2);
    EXITSAN_POOL_DESTROY(1);

    pthread_mutex_destroy(&mutex);
    pthread_mutex_lock(&mutex);

    pthread_create(&worker, NULL, wait_for_ever, NULL);
    return atexit(join_worker);
}
