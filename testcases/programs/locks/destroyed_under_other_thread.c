// Exit destroys a mutex that a thread holds, or a semaphore that it waits on.
// CASES: mutex semaphore
// EXPECT: error destroy-while-in-use
#include "common.h"

static pthread_mutex_t printer = PTHREAD_MUTEX_INITIALIZER;
static sem_t paper;
static pthread_t spooler;

static void *spool(void *unused)
{
    pthread_mutex_lock(&printer);
    sem_wait(&paper); // ROLE: use
    pthread_mutex_unlock(&printer);
    return unused;
}

static void switch_off(void)
{
    if (FIXED) {
        sem_post(&paper);
        pthread_join(spooler, NULL);
    }
    if (is_case("mutex"))
        pthread_mutex_destroy(&printer); // ROLE[mutex]: destroy
    else
        sem_destroy(&paper); // ROLE[semaphore]: destroy
}

int main(void)
{
    sem_init(&paper, 0, 0);
    spooler = start_thread(spool, NULL);
    await_threads_asleep();
    atexit(switch_off);
}
