/* A library's pool that knows nothing of exitsan. A program's file builds it as SLAB. */
#include "common.h"

enum { SLAB_SLOTS = 4096 };

struct slab *slab_new(void);
double *slab_get(struct slab *slab, int a, int b, int c, int d, int e, int f, double value);
void slab_put(struct slab *slab, double *slot);
void slab_delete(struct slab *slab);

/* Some arguments go on the stack and one in a vector register: the hook must pass them all on. */
#define SLAB_GET(slab) slab_get(slab, 1, 2, 3, 4, 5, 6, 0.5)

#ifdef SLAB
struct slab {
    bool in_use, taken[SLAB_SLOTS];
    double slots[SLAB_SLOTS];
};

struct slab *slab_new(void)
{
    static struct slab slabs[2];
    struct slab *slab = &slabs[slabs[0].in_use];
    *slab = (struct slab){.in_use = true};
    return slab;
}

double *slab_get(struct slab *slab, int a, int b, int c, int d, int e, int f, double value)
{
    REQUIRE(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && value == 0.5);
    for (int i = 0; i < SLAB_SLOTS; i++)
        if (!__atomic_exchange_n(&slab->taken[i], true, __ATOMIC_ACQUIRE))
            return &slab->slots[i];
    return NULL;
}

void slab_put(struct slab *slab, double *slot)
{
    __atomic_store_n(&slab->taken[slot - slab->slots], false, __ATOMIC_RELEASE);
}

void slab_delete(struct slab *slab) { slab->in_use = false; }
#endif
