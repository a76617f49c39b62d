// Two places each forget an entry of a named pool, and are two findings.
// EXPECT: error|warning dangling-pool-entry "descriptors"
// EXPECT: error|warning dangling-pool-entry "descriptors"
#include "common.h"

#include <exitsan.h>

static struct ring {
    int used, slots[8];
} ring;

static NOINLINE int *take(void)
{
    int *slot = &ring.slots[ring.used++];
    EXITSAN_POOL_ACQUIRE(&ring, slot);
    return slot;
}

static void give_back(int *slot) { EXITSAN_POOL_RELEASE(&ring, slot); }

static NOINLINE int *post_receive(void) { return take(); } // ROLE: create
static NOINLINE int *post_send(void) { return take(); }    // ROLE: create

int main(void)
{
    EXITSAN_POOL_CREATE(&ring, "descriptors");
    give_back(take()); // NOT-ROLE: create
    int *receive = post_receive(), *send = post_send();
    if (FIXED) {
        give_back(receive);
        give_back(send);
    }
    EXITSAN_POOL_DESTROY(&ring); // ROLE: destroy
}
