// A thread that touches nothing dead may live on, joinable or not, busy or idle.
// CASES: joinable detached busy
// EXPECT: note unjoined-thread
#include "common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;

static void *tick(void *busy)
{
    sem_post(&started);
    for (;;) {
        pthread_mutex_lock(&mutex);
        free(opaque(malloc(32)));
        pthread_mutex_unlock(&mutex);
        if (!busy)
            usleep(1000);
    }
}

static void finish(void) { puts("finished"); }

int main(void)
{
    sem_init(&started, 0, 0);
    atexit(finish);
    pthread_t ticker = start_thread(tick, is_case("busy") ? &mutex : NULL); // ROLE: create
    if (!is_case("joinable"))
        pthread_detach(ticker);
    sem_wait(&started);
}
