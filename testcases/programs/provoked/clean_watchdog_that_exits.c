// The same for a watchdog that gives up with a status of its own.
// CASES: _exit exit
// OPTIONS: --provoke
#include "common.h"

static void *watch(void *unused)
{
    sleep(FIVE_MINUTES_S);
    if (is_case("exit"))
        exit(2);
    _exit(2);
}

static void finish(void) { puts("finished"); }

int main(void)
{
    atexit(finish);
    pthread_detach(start_thread(watch, NULL));
    await_threads_asleep();
}
