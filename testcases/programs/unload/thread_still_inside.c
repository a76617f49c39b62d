// The library's thread sleeps with return addresses in it, and may or may not wake before exit.
// CASES: sleeps_on wakes provoked
// LOAD: AGENT
// OPTIONS[provoked]: --provoke=threads
// EXPECT[sleeps_on]: error|warning use-after-unload "libagent.so"
// EXPECT[wakes provoked]: error use-after-unload "libagent.so"
// ROLE: use "send_beacons"
// NATIVE[wakes]: SIGSEGV
// STATUS[provoked]: 66|SIGSEGV
#include "common.h"

#ifdef AGENT
static pthread_t beacon;

static void *send_beacons(void *wake)
{
    for (;;) {
        struct timespec deadline = after_ms(CLOCK_REALTIME, FIVE_MINUTES_MS);
        sem_timedwait(wake, &deadline);
    }
}

void agent_start(sem_t *wake) { beacon = start_thread(send_beacons, wake); } // ROLE: create

__attribute__((destructor)) static void agent_stop(void)
{
    if (FIXED) {
        pthread_cancel(beacon);
        pthread_join(beacon, NULL);
    }
}
#else
int main(void)
{
    static sem_t wake;
    sem_init(&wake, 0, 0);
    void *agent = load(AGENT_PATH);
    ((void (*)(sem_t *))dlsym(agent, "agent_start"))(&wake);
    await_threads_asleep();
    dlclose(agent); // ROLE: destroy
    if (is_case("wakes")) {
        sem_post(&wake);
        await_threads_finished();
    }
}
#endif
