// Counted references, one entry in two pools, and a child that ends a pool that it inherited.
#include "common.h"

#include <exitsan.h>

static int outer, inner, entries[20000];

int main(void)
{
    EXITSAN_POOL_CREATE(&outer, "outer");
    EXITSAN_POOL_CREATE(&inner, "inner");
    for (int i = 0; i < 20000; i++) {
        EXITSAN_POOL_ACQUIRE(&outer, &entries[i]);
        EXITSAN_POOL_ACQUIRE(&outer, &entries[i]);
        EXITSAN_POOL_ACQUIRE(&inner, &entries[i]);
    }
    pid_t child = fork();
    if (child == 0) {
        EXITSAN_POOL_DESTROY(&inner);
        exit(0);
    }
    for (int i = 0; i < 20000; i++)
        EXITSAN_POOL_RELEASE(&inner, &entries[i]);
    EXITSAN_POOL_DESTROY(&inner);
    for (int i = 0; i < 2 * 20000; i++)
        EXITSAN_POOL_RELEASE(&outer, &entries[i % 20000]);
    EXITSAN_POOL_DESTROY(&outer);
    return child_status(child);
}
