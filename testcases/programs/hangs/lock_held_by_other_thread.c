// The holder waits for input with the lock held, and exit needs that lock.
// CASES: mutex rwlock
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static NOINLINE void lock_screen(void)
{
    is_case("mutex") ? pthread_mutex_lock(&mutex) : pthread_rwlock_wrlock(&rwlock);
}

static void *prompt(void *unused)
{
    lock_screen();
    if (FIXED)
        is_case("mutex") ? pthread_mutex_unlock(&mutex) : pthread_rwlock_unlock(&rwlock);
    park(); // ROLE: use
    return unused;
}

static void restore_screen(void) { lock_screen(); } // ROLE: use

int main(void)
{
    pthread_detach(start_thread(prompt, NULL)); // ROLE: create
    await_threads_asleep();
    atexit(restore_screen);
}
