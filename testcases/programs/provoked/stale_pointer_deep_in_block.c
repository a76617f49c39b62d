// free() leaves this field alone, so the late read works until the whole block is filled.
// OPTIONS: --provoke=memory
// EXPECT: error use-after-destroy
// STATUS: 66|SIGSEGV
#include "common.h"

static struct profile {
    long counters[8];
    const char *volatile owner;
} * profile;

static void free_profile(void) { free(profile); }                    // ROLE: destroy
static void print_owner(void) { printf("%c\n", profile->owner[0]); } // ROLE: use

int main(void)
{
    profile = malloc(sizeof *profile);
    profile->owner = "root";
    atexit(FIXED ? free_profile : print_owner);
    atexit(FIXED ? print_owner : free_profile);
}
