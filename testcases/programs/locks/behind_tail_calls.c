// The functions that an exit handler reaches by jumps alone are still named.
// FLAGS: -foptimize-sibling-calls
// EXPECT: error lock-after-destroy
#include "common.h"

static pthread_mutex_t device = PTHREAD_MUTEX_INITIALIZER;

static NOINLINE void claim(void) { pthread_mutex_lock(&device); } // ROLE: use "claim"

static NOINLINE void flush(void) // ROLE: use "flush"
{
    puts("flushing");
    claim();
}

static inline void release(void) { pthread_mutex_destroy(&device); } // ROLE: destroy "release"

static void flush_at_exit(void)
{
    puts("leaving");
    flush();
}

static void release_at_exit(void)
{
    puts("releasing");
    release();
}

int main(void)
{
    atexit(flush_at_exit);
    if (!FIXED)
        atexit(release_at_exit);
}
