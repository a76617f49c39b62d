// The kernel and glibc use the spare words of these mutexes, and another process shares one.
#include "common.h"

static pthread_mutex_t *make(int type, int robust, int protocol)
{
    pthread_mutex_t *mutex =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robust);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    REQUIRE(pthread_mutex_init(mutex, &attributes) == 0);
    return mutex;
}

static void lock_twice(pthread_mutex_t *mutex)
{
    int first = pthread_mutex_lock(mutex), second = pthread_mutex_lock(mutex), unlocks = 0;
    while (pthread_mutex_unlock(mutex) == 0)
        unlocks++;
    printf("%d %d %d %d\n", first, second, unlocks, pthread_mutex_destroy(mutex));
}

static void exercise(void)
{
    lock_twice(make(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE));
    lock_twice(make(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE));
    lock_twice(make(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_INHERIT));

    pthread_mutex_t *robust = make(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    pid_t owner = fork();
    if (owner == 0)
        _exit(pthread_mutex_lock(robust));
    REQUIRE(child_status(owner) == 0 && pthread_mutex_lock(robust) == EOWNERDEAD);
    pthread_mutex_consistent(robust);
    pthread_mutex_unlock(robust);
    REQUIRE(pthread_mutex_destroy(robust) == 0);
}

int main(void)
{
    exercise();
    atexit(exercise);
}
