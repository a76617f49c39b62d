// Entries cross threads, a pool runs dry, a new one takes its address, and one is never ended.
// LINK: SLAB
// OPTIONS: --pool=slab_new,slab_get,slab_put,slab_delete
#include "slab.h"

#ifndef SLAB
static struct slab *shared;

static void *churn(void *handed_over)
{
    slab_put(shared, handed_over);
    for (int i = 0; i < 5000; i++)
        slab_put(shared, SLAB_GET(shared));
    return SLAB_GET(shared);
}

static void share_between_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(churn, SLAB_GET(shared));
    for (int i = 0; i < 4; i++) {
        void *handed_back;
        pthread_join(threads[i], &handed_back);
        slab_put(shared, handed_back);
    }
}

static void run_dry(void)
{
    double *first = SLAB_GET(shared);
    while (SLAB_GET(shared))
        continue;
    for (int i = 0; i < SLAB_SLOTS; i++)
        slab_put(shared, first + i);
}

int main(void)
{
    struct slab *never_ended = slab_new();
    opaque(SLAB_GET(never_ended));
    const action uses[] = {share_between_threads, run_dry};
    for (int i = 0; i < 2; i++) {
        shared = slab_new();
        uses[i]();
        slab_delete(shared);
    }
}
#endif
