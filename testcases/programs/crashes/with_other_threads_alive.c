// The report shows who started the other threads, and where they stand.
// EXPECT: error crash
// NATIVE: SIGSEGV
#include "common.h"

static volatile bool is_spinning;

static void *listen_for_peers(void *unused) { return park(), unused; } // ROLE: context

static void *spin(void *unused)
{
    for (;;) // ROLE: context "spin"
        is_spinning = true;
}

int main(void)
{
    static int port;
    start_thread(listen_for_peers, NULL); // ROLE: context
    await_threads_asleep();
    start_thread(spin, NULL); // ROLE: context
    while (!is_spinning)
        usleep(100);
    return *(volatile int *)opaque(FIXED ? &port : NULL); // ROLE: use
}
