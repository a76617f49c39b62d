// One entry or a thousand from one place are one finding, and the returned ones are no part of it.
// CASES: one thousand no_plt returned_late
// LINK: SLAB
// FLAGS[no_plt]: -fno-plt -Wl,-z,now,-z,relro
// OPTIONS: --pool=slab_new,slab_get,slab_put,slab_delete
// EXPECT[one thousand no_plt]: error|warning dangling-pool-entry
// EXPECT[returned_late]: error dangling-pool-entry
#include "slab.h"

#ifndef SLAB
static NOINLINE double *schedule_retry(struct slab *slab) { return SLAB_GET(slab); } // ROLE: create

int main(void)
{
    struct slab *timers = slab_new();
    slab_put(timers, SLAB_GET(timers)); // NOT-ROLE: create
    double *retry = NULL;
    for (int left = is_case("thousand") ? 1000 : 1; left > 0; left--) {
        retry = schedule_retry(timers);
        if (FIXED)
            slab_put(timers, retry);
    }
    slab_delete(timers); // ROLE: destroy
    if (is_case("returned_late") && !FIXED)
        slab_put(timers, retry); // ROLE[returned_late]: use
}
#endif
