// CASES: null null_call truncated_file abort arithmetic illegal
// EXPECT: error crash
// NATIVE[null null_call]: SIGSEGV
// NATIVE[truncated_file]: SIGBUS
// NATIVE[abort]: SIGABRT
// NATIVE[arithmetic]: SIGFPE
// NATIVE[illegal]: SIGILL
#include "common.h"

static NOINLINE void fail(void)
{
    if (is_case("null"))
        *(volatile int *)opaque(NULL) = 1; // ROLE[null]: use
    if (is_case("null_call"))
        ((action)opaque(NULL))(); // ROLE[null_call]: use
    if (is_case("truncated_file")) {
        volatile char *data = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
        printf("%d\n", data[0]); // ROLE[truncated_file]: use
    }
    if (is_case("abort"))
        abort();                                    // ROLE[abort]: use
    raise(is_case("arithmetic") ? SIGFPE : SIGILL); // ROLE[arithmetic illegal]: use
}

int main(void)
{
    if (!FIXED)
        fail();
}
