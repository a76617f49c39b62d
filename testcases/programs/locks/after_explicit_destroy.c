// A device is closed, long before exit, and then flushed.
// CASES: mutex mutex_try mutex_timed mutex_clock
// CASES: read read_try read_timed read_clock write write_try write_timed write_clock
// CASES: cond cond_broadcast cond_timedwait cond_clockwait
// CASES: sem sem_post sem_try sem_timed sem_clock spin spin_try barrier
// CASES: mtx mtx_try mtx_timed cnd cnd_broadcast cnd_timedwait
// EXPECT: error lock-after-destroy
#include "every_lock.h"

static struct locks device;

static void close_device(void) { destroy_locks(&device); } // ROLE: destroy
static void flush_device(void) { use_lock(&device); }      // ROLE: use

int main(void)
{
    init_locks(&device);
    if (FIXED)
        flush_device();
    close_device();
    if (!FIXED)
        flush_device();
}
