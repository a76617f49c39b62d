// A join that gave up is no join.
// CASES: try timed clock
// EXPECT: warning unjoined-thread
#include "common.h"

static sem_t reply;

static void *resolve(void *host)
{
    sem_wait(&reply);
    return host;
}

int main(void)
{
    sem_init(&reply, 0, 0);
    pthread_t resolver = start_thread(resolve, NULL); // ROLE: create
    const struct timespec long_ago = {1, 0};
    int failure = is_case("try") ? pthread_tryjoin_np(resolver, NULL)
                  : is_case("timed")
                      ? pthread_timedjoin_np(resolver, NULL, &long_ago)
                      : pthread_clockjoin_np(resolver, NULL, CLOCK_MONOTONIC, &long_ago);
    puts(strerror(failure));
    sem_post(&reply);
    await_threads_finished();
    if (FIXED)
        pthread_join(resolver, NULL);
}
