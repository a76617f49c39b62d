// A worker with a period of five minutes locks a static that exit has destroyed.
// CASES: sleep usleep nanosleep clock_nanosleep absolute_sleep thrd_sleep
// CASES: poll ppoll select pselect epoll_wait epoll_pwait
// CASES: sem_timedwait sem_clockwait cond_timedwait cond_clockwait cnd_timedwait
// OPTIONS: --provoke=threads
// EXPECT: error lock-after-destroy "leases"
// ROLE: destroy "Leases::~Leases"
#include "five_minute_waits.h"

struct Leases {
    ~Leases() { puts("leases dropped"); }
    int renewed = 0;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
};

#if FIXED
Leases &leases = *new Leases;
#else
Leases leases;
#endif

static void *renew_leases(void *)
{
    for (;;) {
        wait_five_minutes();
        pthread_mutex_lock(&leases.mutex); // ROLE: use
        leases.renewed++;
        pthread_mutex_unlock(&leases.mutex);
    }
}

int main()
{
    pthread_detach(start_thread(renew_leases, nullptr)); // ROLE: create
    await_threads_asleep();
}
