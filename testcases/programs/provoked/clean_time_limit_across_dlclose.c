// A detached thread keeps a time limit, which an unloading in mid-life must not cut short.
// LOAD: PLUGIN
// OPTIONS: --provoke
#include "common.h"

#ifdef PLUGIN
int plugin_version = 1;
#else
#include <dlfcn.h>

static volatile int timed_out;

static void *keep_time_limit(void *unused)
{
    sleep(FIVE_MINUTES_S);
    timed_out = 1;
    return unused;
}

int main(void)
{
    pthread_detach(start_thread(keep_time_limit, NULL));
    await_threads_asleep();
    dlclose(dlopen(PLUGIN_PATH, RTLD_NOW));
    REQUIRE(!timed_out);
}
#endif
