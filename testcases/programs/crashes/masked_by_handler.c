// A handler turns the crash into an exit, even into a successful one.
// CASES: _exit exit failure
// EXPECT: error crash
// NATIVE[failure]: 9
#include "common.h"

static void on_fault(int number)
{
    if (is_case("exit"))
        exit(0);
    _exit(is_case("failure") ? 9 : 0);
}

static NOINLINE int first_column(const volatile int *row) { return row[0]; } // ROLE: use

int main(void)
{
    static int row[1];
    signal(SIGSEGV, on_fault);
    return first_column(opaque(FIXED ? row : NULL));
}
