// The child's exit waits for a lock whose holder exists only in the parent, which returns 0 anyway.
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

static pthread_mutex_t stats_mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t forked;

static void *collect(void *unused)
{
    pthread_mutex_lock(&stats_mutex);
    sem_wait(&forked);
    pthread_mutex_unlock(&stats_mutex);
    return unused;
}

static void dump_stats(void) { pthread_mutex_lock(&stats_mutex); } // ROLE: use

int main(void)
{
    sem_init(&forked, 0, 0);
    atexit(dump_stats);
    pthread_t collector = start_thread(collect, NULL); // ROLE: create
    await_threads_asleep();
    pid_t child = fork();
    if (child == 0)
        FIXED ? _exit(0) : exit(0);
    child_status(child); // before the join, after which the parent's record forgets the thread
    sem_post(&forked);
    pthread_join(collector, NULL);
}
