// Joined threads hand their ids on to new ones, and only the real leak is named.
// EXPECT: warning unjoined-thread
#include "common.h"

static void *work(void *unused) { return unused; }

static NOINLINE void run_batch(void)
{
    for (int i = 0; i < 100; i++)
        pthread_join(start_thread(work, NULL), NULL); // NOT-ROLE: create
}

static NOINLINE pthread_t start_upload(void) { return start_thread(work, NULL); } // ROLE: create

int main(void)
{
    run_batch();
    pthread_t upload = start_upload();
    run_batch();
    await_threads_finished();
    if (FIXED)
        pthread_join(upload, NULL);
}
