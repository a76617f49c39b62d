// A handler may close every descriptor, leave its folder, and then end or replace the process.
// CASES: _exit exec
#include "common.h"

static void leave(void)
{
    bool replace = is_case("exec");
    fclose(stdout);
    closefrom(0);
    REQUIRE(chdir("/") == 0);
    if (replace)
        execlp("true", "true", (char *)NULL);
    clearenv();
    _exit(0);
}

int main(void)
{
    atexit(abort);
    atexit(leave);
    puts("leaving");
    return 1;
}
