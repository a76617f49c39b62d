// A process with no exit handler and no thread has no record, and may still hang in exit.
// OPTIONS: --hang-timeout=0.5
// NATIVE: hang
// EXPECT: error shutdown-hang "finalize"
#include "common.h"

static int ends[2];

__attribute__((destructor)) static void finalize(void)
{
    char byte;
    if (FIXED)
        close(ends[1]);
    REQUIRE(read(ends[0], &byte, 1) == 0); // ROLE: use
}

int main(void) { REQUIRE(pipe(ends) == 0); }
