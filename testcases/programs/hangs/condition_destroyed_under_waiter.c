// glibc's destroy waits for the waiters, and the hang belongs to that one finding.
// OPTIONS: --hang-timeout=500ms
// EXPECT: error destroy-while-in-use
// NATIVE: hang
#include "common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_mail = PTHREAD_COND_INITIALIZER;

static void *deliver(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&has_mail, &mutex); // ROLE: use
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void close_mailbox(void)
{
    if (FIXED)
        pthread_cond_broadcast(&has_mail);
    pthread_cond_destroy(&has_mail); // ROLE: destroy
}

int main(void)
{
    pthread_detach(start_thread(deliver, NULL)); // ROLE: create
    await_threads_asleep();
    atexit(close_mailbox);
}
