// The same for a watchdog that gives up with a status or a signal of its own.
// CASES: _exit exit errx kill raise pthread_kill null
// OPTIONS: --provoke
#include "common.h"

#include <err.h>

static pthread_t main_thread;

static void *watch(void *unused)
{
    sleep(FIVE_MINUTES_S);
    if (is_case("exit"))
        exit(2);
    if (is_case("errx"))
        errx(2, "too slow");
    if (is_case("kill"))
        kill(getpid(), SIGKILL);
    if (is_case("raise"))
        raise(SIGTERM);
    if (is_case("pthread_kill"))
        pthread_kill(main_thread, SIGABRT);
    if (is_case("null"))
        *(int *)opaque(NULL) = 0;
    _exit(2);
}

static void finish(void) { puts("finished"); }

int main(void)
{
    main_thread = pthread_self();
    atexit(finish);
    pthread_detach(start_thread(watch, NULL));
    await_threads_asleep();
}
