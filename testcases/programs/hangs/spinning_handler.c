// A handler that computes for ever makes progress for all that anyone can tell, until --timeout.
// OPTIONS: --hang-timeout=500ms --timeout=2s
// EXPECT: error shutdown-hang
// ROLE: use "drain_queue"
// NATIVE: hang
// STATUS: 124
#include "common.h"

static volatile int pending = 3;

static void drain_queue(void)
{
    while (pending)
        pending -= FIXED;
}

int main(void) { atexit(drain_queue); }
