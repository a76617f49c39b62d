// err() and error() call exit inside libc, where no wrapper sees it.
// CASES: err error
// NATIVE: 3
// EXPECT: warning exit-race "close_output"
#include "common.h"

#include <err.h>
#include <error.h>

static void close_output(void) // ROLE: use "close_output"
{
    if (!FIXED && is_case("err"))
        err(3, "output");
    error(FIXED ? 0 : 3, 0, "output");
}

int main(void) { atexit(close_output); } // ROLE: destroy "main"
