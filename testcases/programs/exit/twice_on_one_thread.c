// A handler calls exit again, itself or from a signal's handler.
// CASES: handler signal
// EXPECT: warning exit-race
#include "common.h"

static void give_up(int signal)
{
    if (!FIXED)
        exit(0); // ROLE: use
}

static void write_summary(void)
{
    if (is_case("signal"))
        raise(SIGTERM);
    else
        give_up(0);
    puts("summary written");
}

int main(void)
{
    signal(SIGTERM, give_up);
    atexit(write_summary);
    exit(0); // ROLE: destroy
}
