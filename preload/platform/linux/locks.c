/* What glibc keeps inside its locks. */
#include "preload/platform/platform.h"

/* struct new_sem: the value in the low half of one word, and the waiters in the high half. */
enum { SEMAPHORE_WAITERS_SHIFT = 32 };
/* pthread_rwlock_t's __readers: two flags of the writer, one more, and then a count. */
enum { RWLOCK_WRITE_LOCKED = 2, RWLOCK_READER_SHIFT = 3 };
/* pthread_cond_t's __wrefs: three flags, and then the waiters. */
enum { CONDVAR_MONOTONIC = 2, CONDVAR_WAITERS_SHIFT = 3 };

struct barrier {
    unsigned entered, round_start, count;
};

bool platform_lock_in_use(const void *lock, enum lock_kind kind)
{
    switch (kind) {
    case LOCK_RWLOCK: {
        unsigned readers = PEEK(((const pthread_rwlock_t *)lock)->__data.__readers);
        return readers & RWLOCK_WRITE_LOCKED || readers >> RWLOCK_READER_SHIFT;
    }
    case LOCK_CONDVAR: /* a waiter that has been woken still counts until it has run */
        return PEEK(((const pthread_cond_t *)lock)->__data.__wrefs) >> CONDVAR_WAITERS_SHIFT;
    case LOCK_SEMAPHORE: {
        uint64_t word = PEEK(*(const uint64_t *)lock);
        return word >> SEMAPHORE_WAITERS_SHIFT && !(uint32_t)word;
    }
    case LOCK_BARRIER: {
        const struct barrier *barrier = lock;
        return barrier->count && PEEK(barrier->entered) % barrier->count;
    }
    default: /* a mutex's destroy says so itself */
        return false;
    }
}

int platform_lock_holder(const void *lock, enum lock_kind kind)
{
    if (kind == LOCK_MUTEX)
        return PEEK(((const pthread_mutex_t *)lock)->__data.__owner);
    return kind == LOCK_RWLOCK ? PEEK(((const pthread_rwlock_t *)lock)->__data.__cur_writer) : 0;
}

void platform_lock_unmark(void *lock, enum lock_kind kind)
{
    if (kind != LOCK_CONDVAR)
        return;
    /* The mark took the place of counters that only make sense beside the others. With no waiter
     * left, all zeroes is the same state. */
    pthread_cond_t *condvar = lock;
    uint64_t mark = PEEK(*lock_mark_word(lock, kind));
    unsigned flags = condvar->__data.__wrefs;
    if (mark && REPLACE(*lock_mark_word(lock, kind), mark, 0) && !(flags >> CONDVAR_WAITERS_SHIFT))
        condvar->__data = (struct __pthread_cond_s){.__wrefs = flags};
}

clockid_t platform_condvar_clock(const void *condvar)
{
    unsigned flags = PEEK(((const pthread_cond_t *)condvar)->__data.__wrefs);
    return flags & CONDVAR_MONOTONIC ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

size_t platform_lock_size(enum lock_kind kind)
{
    static const uint8_t sizes[LOCK_KINDS] = {
        [LOCK_MUTEX] = sizeof(pthread_mutex_t),   [LOCK_RWLOCK] = sizeof(pthread_rwlock_t),
        [LOCK_CONDVAR] = sizeof(pthread_cond_t),  [LOCK_SEMAPHORE] = sizeof(sem_t),
        [LOCK_SPIN] = sizeof(pthread_spinlock_t), [LOCK_BARRIER] = sizeof(pthread_barrier_t),
    };
    return sizes[kind];
}
