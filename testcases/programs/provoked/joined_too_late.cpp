// The worker is joined, but only after a younger static that it uses has been destroyed.
// OPTIONS: --provoke=threads
// EXPECT: error lock-after-destroy "counters"
// ROLE: destroy "Counters::~Counters"
#include "common.h"

struct Counters {
    ~Counters() { puts("counters gone"); }
    long flushes = 0;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
};

static void count_flush()
{
    static Counters counters;
    pthread_mutex_lock(&counters.mutex); // ROLE: use
    counters.flushes++;
    pthread_mutex_unlock(&counters.mutex);
}

static sem_t stop;
static pthread_t flusher;

static void *flush_periodically(void *)
{
    timespec deadline;
    do {
        count_flush();
        deadline = after_ms(CLOCK_REALTIME, FIVE_MINUTES_MS);
    } while (sem_timedwait(&stop, &deadline) != 0);
    return nullptr;
}

static void stop_flusher()
{
    sem_post(&stop);
    pthread_join(flusher, nullptr);
}

int main()
{
    sem_init(&stop, 0, 0);
    if (FIXED)
        count_flush();
    atexit(stop_flusher);
    flusher = start_thread(flush_periodically, nullptr); // ROLE: create
    await_threads_asleep();
}
