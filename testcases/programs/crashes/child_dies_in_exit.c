// The parent ignores its child's status, but a crash during a teardown is no death test.
// CASES: fork exec spawn
// EXPECT: error crash
#include "common.h"

#include <spawn.h>

static void flush_cache(void)
{
    static int cache;
    *(volatile int *)opaque(FIXED ? &cache : NULL) = 0; // ROLE: use
}

int main(int argc, char **argv)
{
    char *as_worker[] = {argv[0], "worker", NULL};
    pid_t child = 0;
    if (argc == 1 && is_case("spawn"))
        posix_spawn(&child, argv[0], NULL, NULL, as_worker, environ);
    else if (argc == 1 && (child = fork()) == 0 && is_case("exec"))
        execv(argv[0], as_worker);

    if (child == 0)
        atexit(flush_cache);
    else
        printf("the worker gave %d\n", child_status(child));
}
