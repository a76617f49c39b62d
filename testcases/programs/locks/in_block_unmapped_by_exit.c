// The lock call faults, and that crash belongs to the same finding.
// CASES: mutex write sem spin
// EXPECT: error lock-after-destroy
// NATIVE: SIGSEGV
#include "every_lock.h"

static struct locks *segment;

static void detach_segment(void) { munmap(segment, PAGE); } // ROLE: destroy
static void leave_group(void) { use_lock(segment); }        // ROLE: use

int main(void)
{
    segment = map_pages(1);
    init_locks(segment);
    atexit(FIXED ? detach_segment : leave_group);
    atexit(FIXED ? leave_group : detach_segment);
}
