/* What the stress programs share. Each is correct, takes a case's name, and prints the same
 * whatever the schedule, so that any difference from a native run is exitsan's doing. */
#ifndef STRESS_H
#define STRESS_H

#include "../../programs/common.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/resource.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define BUMP(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_SEQ_CST)
#define CURRENT(counter) __atomic_load_n(&(counter), __ATOMIC_SEQ_CST)

struct stress_case {
    const char *name;
    void (*run)(void);
};
#define CASE(name)  \
    {               \
#name, name \
    }

static char **arguments;

static inline long setting(const char *name)
{
    return getenv(name) ? atol(getenv(name)) : 1;
}

static inline long scaled(long count)
{
    return count * setting("STRESS_SCALE");
}

static inline uint64_t seeded(uint64_t stream)
{
    return (uint64_t)setting("STRESS_SEED") << 32 ^ stream;
}

static inline unsigned pick(uint64_t *state, unsigned choices)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*state >> 33) % choices;
}

static inline void *do_nothing(void *argument)
{
    return argument;
}

static inline void ignore_exit(void)
{
}

/* Makes the preload take a stack, and need its record. */
static inline void cycle_lock(void)
{
    pthread_mutex_t lock;
    REQUIRE(pthread_mutex_init(&lock, NULL) == 0);
    REQUIRE(pthread_mutex_lock(&lock) == 0);
    REQUIRE(pthread_mutex_unlock(&lock) == 0);
    REQUIRE(pthread_mutex_destroy(&lock) == 0);
}

static inline void run_threads(long count, void *(*body)(void *))
{
    pthread_t threads[16];
    for (long i = 0; i < count; i++)
        threads[i] = start_thread(body, (void *)i);
    for (long i = 0; i < count; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
}

/* How a forked child ends that runs `body` and then calls exit. */
static inline int status_of(void (*body)(void))
{
    fflush(stdout);
    pid_t child = fork();
    if (!child) {
        body();
        exit(0);
    }
    return child_status(child);
}

static inline void fault(void)
{
    *(volatile int *)opaque(NULL) = 1;
}

static inline void set_limit(int resource, rlim_t most)
{
    struct rlimit limit = {most, most};
    REQUIRE(setrlimit((__rlimit_resource_t)resource, &limit) == 0);
}

static inline int run_case(const struct stress_case *cases, size_t count, char **argv)
{
    arguments = argv;
    for (size_t i = 0; i < count; i++) {
        if (argv[1] && strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            puts("done");
            return 0;
        }
    }
    return BROKEN_TEST_STATUS;
}

#define MAIN(...)                                                \
    int main(int argc, char **argv)                              \
    {                                                            \
        static const struct stress_case cases[] = {__VA_ARGS__}; \
        (void)argc;                                              \
        return run_case(cases, COUNT_OF(cases), argv);           \
    }

#endif
