// The wrappers fit in the smallest stack, also when exit runs there.
#include "common.h"

static void cycle_lock(void)
{
    pthread_mutex_t *mutex = calloc(1, sizeof *mutex);
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    pthread_mutex_destroy(mutex);
    free(mutex);
}

static void *work(void *unused)
{
    cycle_lock();
    atexit(cycle_lock);
    exit(0);
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    REQUIRE(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
    REQUIRE(pthread_create(&thread, &small, work, NULL) == 0);
    return pthread_join(thread, NULL) + 1;
}
