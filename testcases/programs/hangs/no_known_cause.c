// A wait that leads nowhere still shows every stack, and --fail-on cannot make a hang pass.
// CASES: read semaphore never_fail
// OPTIONS: --hang-timeout=500ms
// OPTIONS[never_fail]: --fail-on=never
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

static void *idle(void *unused) { return park(), unused; } // ROLE: context

static void await_goodbye(void)
{
    int ends[2];
    sem_t goodbye;
    REQUIRE(pipe(ends) == 0 && sem_init(&goodbye, 0, FIXED) == 0);
    if (FIXED)
        close(ends[1]);
    if (is_case("semaphore"))
        sem_wait(&goodbye); // ROLE[semaphore]: use
    else
        REQUIRE(read(ends[0], ends, 1) == 0); // ROLE[read never_fail]: use
}

int main(void)
{
    pthread_detach(start_thread(idle, NULL));
    atexit(await_goodbye);
}
