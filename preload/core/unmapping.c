#include "preload/core/unmapping.h"

#include "preload/platform/platform.h"

/* One word, so that each side sees the other: readers in the low half, unmappers in the high. */
enum { READER = 1, UNMAPPER = 1 << 16, LONGEST_WAIT_STEPS = 10000 };
#define STEP (MILLISECOND / 10)

static uint32_t present;
static THREAD_LOCAL bool is_unmapping;

void unmapping_may_begin(void)
{
    if (is_unmapping)
        return;
    is_unmapping = true;
    for (int steps = 0; ADD(present, UNMAPPER) % UNMAPPER && steps < LONGEST_WAIT_STEPS; steps++) {
        SUBTRACT(present, UNMAPPER);
        platform_sleep(STEP);
    }
}

void unmapping_is_over(void)
{
    if (is_unmapping)
        SUBTRACT(present, UNMAPPER);
    is_unmapping = false;
}

void unmapping_hold_off(void)
{
    /* A destructor that blocks just after another library's __cxa_finalize is waited for in vain,
     * so this side has less patience. */
    ADD(present, READER);
    for (int steps = 0; LOAD(present) / UNMAPPER > is_unmapping && steps < LONGEST_WAIT_STEPS / 10;
         steps++)
        platform_sleep(STEP);
}

void unmapping_allow(void)
{
    SUBTRACT(present, READER);
}

void unmapping_after_fork(void)
{
    present = 0;
    is_unmapping = false;
}
