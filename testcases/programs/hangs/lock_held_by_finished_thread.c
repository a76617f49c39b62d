// The holder returned early and is gone.
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;

static void *refresh(void *unused)
{
    pthread_mutex_lock(&cache_mutex);
    if (FIXED)
        pthread_mutex_unlock(&cache_mutex);
    return unused;
}

static void save_cache(void) { pthread_mutex_lock(&cache_mutex); } // ROLE: use

int main(void)
{
    pthread_join(start_thread(refresh, NULL), NULL);
    atexit(save_cache);
}
