// A teardown that has returned starts no clock: the program may then wait as long as it likes.
// LOAD: PLUGIN
// OPTIONS: --hang-timeout=300ms
#include "common.h"

#ifdef PLUGIN
__attribute__((destructor)) static void plugin_stop(void) { puts("unloaded"); }
#else
static void wake(int number) {}

int main(void)
{
    dlclose(load(PLUGIN_PATH));
    signal(SIGALRM, wake);
    ualarm(700 * 1000, 100 * 1000);
    pause();
}
#endif
