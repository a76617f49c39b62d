// A static lock that an exit handler destroys is as dead as one inside a destroyed object.
// EXPECT: warning unjoined-thread "queue_lock"
#include "common.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;

static void *drain(void *unused)
{
    for (;; sleep(FIVE_MINUTES_S)) {
        pthread_mutex_lock(&queue_lock); // ROLE: use
        pthread_mutex_unlock(&queue_lock);
    }
    return unused;
}

static void finalize(void) { pthread_mutex_destroy(&queue_lock); } // ROLE: destroy

int main(void)
{
    if (!FIXED)
        atexit(finalize);
    pthread_detach(start_thread(drain, NULL)); // ROLE: create
    await_threads_asleep();
}
