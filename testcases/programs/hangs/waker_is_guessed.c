// These waits do not say who should end them, and only one thread can.
// CASES: semaphore rwlock
// OPTIONS: --hang-timeout=0.5
// NATIVE: hang
// EXPECT: error shutdown-hang "finalize" "receive"
#include "common.h"

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static sem_t done;
static int ends[2];

static void *receive(void *unused) // ROLE: use "receive"
{
    char byte;
    pthread_rwlock_rdlock(&table);
    while (read(ends[0], &byte, 1) > 0)
        continue;
    pthread_rwlock_unlock(&table);
    sem_post(&done);
    return unused;
}

static void finalize(void) // ROLE: use "finalize"
{
    if (FIXED)
        close(ends[1]);
    if (is_case("rwlock"))
        pthread_rwlock_wrlock(&table);
    sem_wait(&done);
}

int main(void)
{
    REQUIRE(pipe(ends) == 0);
    sem_init(&done, 0, 0);
    atexit(finalize);
    pthread_detach(start_thread(receive, NULL)); // ROLE: create
    await_threads_asleep();
}
