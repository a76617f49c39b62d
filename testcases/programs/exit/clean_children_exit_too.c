// Each process has an exit of its own, also one that a handler starts.
#include "common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void release(void)
{
    REQUIRE(pthread_mutex_lock(&mutex) == 0);
    pthread_mutex_unlock(&mutex);
    pthread_mutex_destroy(&mutex);
}

static void run_hook(void) { REQUIRE(system("echo hook") == 0); }

int main(void)
{
    atexit(release);
    pid_t (*const forks[])(void) = {fork, _Fork};
    for (int i = 0; i < 2; i++) {
        pid_t child = forks[i]();
        if (child == 0)
            exit(4);
        REQUIRE(child_status(child) == 4);
    }
    pid_t borrower = vfork();
    if (borrower == 0) {
        execl("/no/such/program", "program", (char *)NULL);
        _exit(127);
    }
    REQUIRE(child_status(borrower) == 127);
    atexit(run_hook);
}
