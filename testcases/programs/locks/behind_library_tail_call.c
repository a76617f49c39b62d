// A library's function that ends in a jump to libc is still named, with or without a static.
// CASES: static heap
// LINK: LIBRARY
// FLAGS: -foptimize-sibling-calls
// EXPECT: error lock-after-destroy
#include "common.h"

pthread_mutex_t *engine_lock(void);
void engine_stop(pthread_mutex_t *lock);

#ifdef LIBRARY
pthread_mutex_t *engine_lock(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    return is_case("heap") ? calloc(1, sizeof lock) : &lock;
}

void engine_stop(pthread_mutex_t *lock)
{
    pthread_mutex_destroy(lock);
} // ROLE: destroy "engine_stop"
#else
static pthread_mutex_t *lock;

static void flush(void) { pthread_mutex_lock(lock); } // ROLE: use "flush"

static void stop(void)
{
    if (!FIXED)
        engine_stop(lock);
    puts("stopped");
}

int main(void)
{
    lock = engine_lock();
    atexit(flush);
    atexit(stop);
}
#endif
