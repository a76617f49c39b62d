/* One lock of each kind, and every call that uses one, chosen by the name of the case. */
#include "common.h"

#include <threads.h>

struct locks {
    char header[64]; /* takes what free() writes, so that a freed lock still works natively */
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_cond_t cond;
    sem_t sem;
    pthread_spinlock_t spin;
    pthread_barrier_t barrier;
    mtx_t mtx;
    cnd_t cnd;
};

static inline void init_locks(struct locks *locks)
{
    pthread_mutex_init(&locks->mutex, NULL);
    pthread_rwlock_init(&locks->rwlock, NULL);
    pthread_cond_init(&locks->cond, NULL);
    sem_init(&locks->sem, 0, 1);
    pthread_spin_init(&locks->spin, PTHREAD_PROCESS_PRIVATE);
    pthread_barrier_init(&locks->barrier, NULL, 1);
    mtx_init(&locks->mtx, mtx_timed);
    cnd_init(&locks->cnd);
}

static inline void destroy_locks(struct locks *locks)
{
    pthread_mutex_destroy(&locks->mutex);
    pthread_rwlock_destroy(&locks->rwlock);
    pthread_cond_destroy(&locks->cond);
    sem_destroy(&locks->sem);
    pthread_spin_destroy(&locks->spin);
    pthread_barrier_destroy(&locks->barrier);
    mtx_destroy(&locks->mtx);
    cnd_destroy(&locks->cnd);
}

/* Prints what the call returned, which must be the same with exitsan as without. */
#define WHEN(name, call, undo)                \
    if (is_case(name)) {                      \
        int result = (call);                  \
        printf("%s gave %d\n", name, result); \
        if (result == 0)                      \
            (void)(undo);                     \
        return;                               \
    }

static const struct timespec long_ago = {1, 0};

static NOINLINE void wait_on_condition(struct locks *locks)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    mtx_t mtx;
    mtx_init(&mtx, mtx_plain);
    pthread_mutex_lock(&mutex);
    mtx_lock(&mtx);
    int result = is_case("cond_timedwait") ? pthread_cond_timedwait(&locks->cond, &mutex, &long_ago)
                 : is_case("cond_clockwait")
                     ? pthread_cond_clockwait(&locks->cond, &mutex, CLOCK_MONOTONIC, &long_ago)
                 : is_case("cnd_timedwait") ? cnd_timedwait(&locks->cnd, &mtx, &long_ago)
                                            : 0;
    REQUIRE(result != 0);
    printf("the wait gave %d\n", result);
    mtx_unlock(&mtx);
    pthread_mutex_unlock(&mutex);
}

static NOINLINE void use_lock(struct locks *locks)
{
    const struct timespec *t = &long_ago;
    const clockid_t clock = CLOCK_MONOTONIC;
    pthread_mutex_t *m = &locks->mutex;
    pthread_rwlock_t *rw = &locks->rwlock;

    WHEN("mutex", pthread_mutex_lock(m), pthread_mutex_unlock(m))
    WHEN("mutex_try", pthread_mutex_trylock(m), pthread_mutex_unlock(m))
    WHEN("mutex_timed", pthread_mutex_timedlock(m, t), pthread_mutex_unlock(m))
    WHEN("mutex_clock", pthread_mutex_clocklock(m, clock, t), pthread_mutex_unlock(m))
    WHEN("read", pthread_rwlock_rdlock(rw), pthread_rwlock_unlock(rw))
    WHEN("read_try", pthread_rwlock_tryrdlock(rw), pthread_rwlock_unlock(rw))
    WHEN("read_timed", pthread_rwlock_timedrdlock(rw, t), pthread_rwlock_unlock(rw))
    WHEN("read_clock", pthread_rwlock_clockrdlock(rw, clock, t), pthread_rwlock_unlock(rw))
    WHEN("write", pthread_rwlock_wrlock(rw), pthread_rwlock_unlock(rw))
    WHEN("write_try", pthread_rwlock_trywrlock(rw), pthread_rwlock_unlock(rw))
    WHEN("write_timed", pthread_rwlock_timedwrlock(rw, t), pthread_rwlock_unlock(rw))
    WHEN("write_clock", pthread_rwlock_clockwrlock(rw, clock, t), pthread_rwlock_unlock(rw))
    WHEN("cond", pthread_cond_signal(&locks->cond), 0)
    WHEN("cond_broadcast", pthread_cond_broadcast(&locks->cond), 0)
    WHEN("sem", sem_wait(&locks->sem), sem_post(&locks->sem))
    WHEN("sem_post", sem_post(&locks->sem), 0)
    WHEN("sem_try", sem_trywait(&locks->sem), 0)
    WHEN("sem_timed", sem_timedwait(&locks->sem, t), 0)
    WHEN("sem_clock", sem_clockwait(&locks->sem, clock, t), 0)
    WHEN("spin", pthread_spin_lock(&locks->spin), pthread_spin_unlock(&locks->spin))
    WHEN("spin_try", pthread_spin_trylock(&locks->spin), pthread_spin_unlock(&locks->spin))
    WHEN("barrier", pthread_barrier_wait(&locks->barrier), 0)
    WHEN("mtx", mtx_lock(&locks->mtx), mtx_unlock(&locks->mtx))
    WHEN("mtx_try", mtx_trylock(&locks->mtx), mtx_unlock(&locks->mtx))
    WHEN("mtx_timed", mtx_timedlock(&locks->mtx, t), mtx_unlock(&locks->mtx))
    WHEN("cnd", cnd_signal(&locks->cnd), 0)
    WHEN("cnd_broadcast", cnd_broadcast(&locks->cnd), 0)
    wait_on_condition(locks);
}
