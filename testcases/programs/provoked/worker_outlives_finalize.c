// A finalize call frees what a sleeping thread will lock, and only main's return stops that thread.
// LINK: STORE
// OPTIONS: --provoke=threads --teardown=store_close
// EXPECT: error lock-after-destroy
#include "common.h"

void store_open(void);
void store_compact(void);
void store_close(void);

#ifdef STORE
static struct store {
    char path[64];
    pthread_mutex_t mutex;
} * store;

void store_open(void) { store = calloc(1, sizeof *store); }
void store_close(void) { free(store); } // ROLE: destroy

void store_compact(void)
{
    pthread_mutex_lock(&store->mutex); // ROLE: use
    pthread_mutex_unlock(&store->mutex);
}
#else
static void *compact_periodically(void *unused)
{
    for (;; sleep(FIVE_MINUTES_S))
        store_compact();
}

int main(void)
{
    store_open();
    pthread_t compactor = start_thread(compact_periodically, NULL); // ROLE: create
    await_threads_asleep();
    if (!FIXED)
        store_close();
    pthread_cancel(compactor);
    pthread_join(compactor, NULL);
    if (FIXED)
        store_close();
}
#endif
