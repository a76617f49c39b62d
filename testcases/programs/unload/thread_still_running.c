// A thread that is on a CPU faults as the library is unmapped, before dlclose has returned.
// LOAD: PLUGIN
// NATIVE: SIGSEGV
// EXPECT: error use-after-unload
#include "common.h"

#ifdef PLUGIN
static volatile unsigned long turns;

static void *spin(void *unused) // ROLE: use "spin"
{
    for (;;)
        turns++;
    return unused;
}

void start(void)
{
    pthread_detach(start_thread(spin, NULL)); // ROLE: create
    while (!turns)
        continue;
}
#else
int main(void)
{
    void *plugin = load(PLUGIN_PATH);
    find_action(plugin, "start")();
    if (FIXED)
        return 0;
    dlclose(plugin); // ROLE: destroy
    park();
}
#endif
