// No lock is involved: the worker follows a pointer in a block that exit has freed.
// OPTIONS: --provoke
// EXPECT: error use-after-destroy
// STATUS: 66|SIGSEGV
#include "common.h"

static struct peer {
    int failures;
    const char *volatile address;
} * peers;

static void *ping_peers(void *unused)
{
    for (;; sleep(FIVE_MINUTES_S))
        opaque((void *)(size_t)peers->address[0]); // ROLE: use
}

static void forget_peers(void) { free(peers); } // ROLE: destroy

int main(void)
{
    peers = malloc(sizeof *peers);
    peers->address = "primary";
    if (!FIXED)
        atexit(forget_peers);
    pthread_detach(start_thread(ping_peers, NULL)); // ROLE: create
    await_threads_asleep();
}
