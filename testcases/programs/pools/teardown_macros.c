// The program brackets its own teardown, with another inside it.
// EXPECT: error lock-after-destroy
#include "common.h"

#include <exitsan.h>

static struct level {
    char map[64];
    pthread_mutex_t mutex;
} * level, *saved_level;

static NOINLINE void unload_level(void)
{
    EXITSAN_TEARDOWN_BEGIN("unload level");
    EXITSAN_TEARDOWN_BEGIN("stop music");
    EXITSAN_TEARDOWN_END();
    free(level); // ROLE: destroy
    EXITSAN_TEARDOWN_END();
}

int main(void)
{
    saved_level = level = opaque(calloc(1, sizeof *level));
    unload_level();
    if (FIXED)
        saved_level = level = calloc(1, sizeof *level);
    pthread_mutex_lock(&saved_level->mutex); // ROLE: use
    pthread_mutex_unlock(&saved_level->mutex);
}
