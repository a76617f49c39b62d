/* What the test programs share, in C and in C++. The waits make a schedule certain where a sleep
 * would only make it likely. */
#ifndef COMMON_H
#define COMMON_H

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef FIXED
#define FIXED 0
#endif

#define NOINLINE __attribute__((noinline))
#define PAGE ((size_t)sysconf(_SC_PAGESIZE))

enum { FIVE_MINUTES_S = 300, FIVE_MINUTES_MS = 300 * 1000, BROKEN_TEST_STATUS = 90 };

/* Ends a program whose own set-up failed, or that exitsan has disturbed. */
#define REQUIRE(condition)                                                                    \
    ((condition) ? (void)0                                                                    \
                 : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), \
                    _exit(BROKEN_TEST_STATUS)))

static inline bool is_case(const char *name)
{
    const char *chosen = getenv("CASE");
    return chosen && strcmp(chosen, name) == 0;
}

/* The same pointer, about which the optimiser knows nothing. */
static inline void *opaque(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

static inline struct timespec after_ms(clockid_t clock, long ms)
{
    struct timespec time;
    clock_gettime(clock, &time);
    long ns = time.tv_nsec + ms % 1000 * 1000000;
    time.tv_sec += ms / 1000 + ns / 1000000000;
    time.tv_nsec = ns % 1000000000;
    return time;
}

static inline long now_ms(void)
{
    struct timespec now = after_ms(CLOCK_MONOTONIC, 0);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline void *map_pages(size_t count)
{
    void *pages =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED);
    return pages;
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void park(void)
{
    for (;;)
        pause();
}

/* Counts the other threads whose state in /proc is none of these letters. */
static inline int count_threads_not_in(const char *states)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks);
    for (struct dirent *task; (task = readdir(tasks));) {
        int id = atoi(task->d_name);
        char path[64], state = '?';
        snprintf(path, sizeof path, "/proc/self/task/%d/stat", id);
        FILE *stat = id && id != gettid() ? fopen(path, "r") : NULL;
        if (stat) {
            count += fscanf(stat, "%*d (%*[^)]) %c", &state) != 1 || !strchr(states, state);
            fclose(stat);
        }
    }
    closedir(tasks);
    return count;
}

/* One look could catch a thread in a passing wait, such as for malloc's lock. */
static inline void await_threads_asleep(void)
{
    for (int calm = 0; calm < 3; usleep(500))
        calm = count_threads_not_in("SZ") ? 0 : calm + 1;
}

#ifndef EMULATOR_THREADS
#define EMULATOR_THREADS 0 /* which /proc lists among the program's */
#endif

static inline void await_threads_finished(void)
{
    while (count_threads_not_in("Z") > EMULATOR_THREADS)
        usleep(500);
}

/* As a shell gives it: the exit status, or 128 plus the signal. */
static inline int child_status(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static inline void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library);
    return library;
}

typedef void (*action)(void);

static inline action find_action(void *library, const char *name)
{
    void *function = dlsym(library, name);
    REQUIRE(function);
    return (action)function;
}

#endif
