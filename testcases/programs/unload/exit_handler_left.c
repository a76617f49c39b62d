// The program registers a library's function with atexit, so dlclose does not run it.
// LOAD: PLUGIN
// NATIVE: SIGSEGV
// EXPECT: error use-after-unload "say_goodbye"
#include "common.h"

#ifdef PLUGIN
void say_goodbye(void) { puts("goodbye"); }
#else
int main(void)
{
    void *plugin = load(PLUGIN_PATH);
    atexit(find_action(plugin, "say_goodbye")); // ROLE: create
    if (!FIXED)
        dlclose(plugin); // ROLE: destroy
}
#endif
