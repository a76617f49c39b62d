// A thread that is half-way through its start when pthread_create returns is still seen to be joined.
// The library sweeps that return across the start, in fresh processes, where a start is slowest.
// LINK: SLOW_CREATE
#include "common.h"

#ifdef SLOW_CREATE
long delay_ns;

static long now_ns(void)
{
    struct timespec now = after_ms(CLOCK_MONOTONIC, 0);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument)
{
    __typeof__(&pthread_create) real = dlsym(RTLD_NEXT, "pthread_create");
    int error = real(thread, attributes, body, argument);
    for (long end = now_ns() + delay_ns; now_ns() < end;)
        continue;
    return error;
}
#else
extern long delay_ns;

static void *do_nothing(void *unused) { return unused; }

int main(void)
{
    for (delay_ns = 0; delay_ns < 150000; delay_ns += 500) {
        pid_t child = fork();
        if (child == 0)
            exit(pthread_join(start_thread(do_nothing, NULL), NULL));
        REQUIRE(child_status(child) == 0);
    }
}
#endif
