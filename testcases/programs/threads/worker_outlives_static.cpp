// One race in three guises: the worker might wake, is made to wake, or does wake during exit.
// CASES: predicted provoked seen
// OPTIONS[provoked]: --provoke=threads
// EXPECT[predicted]: warning lock-after-destroy|unjoined-thread "samples"
// EXPECT[provoked seen]: error lock-after-destroy "samples"
// ROLE: destroy "Samples::~Samples"
#include "common.h"

#include <mutex>
#include <thread>

struct Samples {
    ~Samples() { puts("samples dropped"); }
    int count = 0;
    std::mutex mutex;
};

static Samples &all_samples()
{
#if FIXED
    static Samples &samples = *new Samples;
#else
    static Samples samples;
#endif
    return samples;
}

static sem_t sample_now;

static void take_samples()
{
    for (;;) {
        all_samples().mutex.lock(); // ROLE[provoked seen]: use
        all_samples().count++;
        all_samples().mutex.unlock();
        timespec deadline = after_ms(CLOCK_REALTIME, FIVE_MINUTES_MS);
        sem_timedwait(&sample_now, &deadline);
    }
}

static void start_sampler() { std::thread(take_samples).detach(); } // ROLE: create

static void take_last_sample()
{
    sem_post(&sample_now);
    await_threads_asleep();
}

int main()
{
    sem_init(&sample_now, 0, 0);
    if (is_case("seen"))
        atexit(take_last_sample);
    all_samples();
    start_sampler();
    await_threads_asleep();
}
