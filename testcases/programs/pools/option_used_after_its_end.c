// LINK: SLAB
// OPTIONS: --pool=slab_new,slab_get,slab_put,slab_delete
// EXPECT: error use-after-destroy
#include "slab.h"

#ifndef SLAB
int main(void)
{
    struct slab *frames = slab_new();
    slab_delete(frames); // ROLE: destroy
    if (FIXED)
        frames = slab_new();
    opaque(SLAB_GET(frames)); // ROLE: use
}
#endif
