// A long period that is made of short naps is cut short too.
// OPTIONS: --provoke
// EXPECT: error lock-after-destroy "report"
#include "common.h"

static pthread_mutex_t counters = PTHREAD_MUTEX_INITIALIZER;

static void *report(void *unused)
{
    for (;;) {
        for (int second = 0; second < 10; second++)
            sleep(1);
        pthread_mutex_lock(&counters); // ROLE: use
        pthread_mutex_unlock(&counters);
    }
    return unused;
}

static void finalize(void) { pthread_mutex_destroy(&counters); } // ROLE: destroy

int main(void)
{
    if (!FIXED)
        atexit(finalize);
    pthread_detach(start_thread(report, NULL)); // ROLE: create
    await_threads_asleep();
}
