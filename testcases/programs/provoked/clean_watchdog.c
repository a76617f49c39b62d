// A watchdog fires only because time was bent. Exit must still finish, flush, and keep its status.
// CASES: sleep poll cond_timedwait sem_timedwait
// OPTIONS: --provoke
// EXPECT: note crash
// NATIVE: 5
#include "five_minute_waits.h"

static void *watch(void *unused)
{
    wait_five_minutes();
    abort();
}

static void finish(void) { puts("finished"); }

int main(void)
{
    atexit(finish);
    atexit(finish);
    pthread_detach(start_thread(watch, NULL));
    await_threads_asleep();
    return 5;
}
