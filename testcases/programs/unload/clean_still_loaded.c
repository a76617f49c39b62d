// dlclose unloads nothing while another handle or RTLD_NODELETE keeps the library.
// CASES: second_handle nodelete
// LOAD: PLUGIN
#include "common.h"

#ifdef PLUGIN
static void on_signal(int number) { puts("handled"); }
static void *idle(void *unused) { return park(), unused; }

void plugin_start(void)
{
    signal(SIGUSR1, on_signal);
    putenv("PLUGIN_STATE=started");
    pthread_detach(start_thread(idle, NULL));
}
#else
int main(void)
{
    void *plugin = dlopen(PLUGIN_PATH, RTLD_NOW | (is_case("nodelete") ? RTLD_NODELETE : 0));
    if (is_case("second_handle"))
        load(PLUGIN_PATH);
    find_action(plugin, "plugin_start")();
    await_threads_asleep();
    dlclose(plugin);
    raise(SIGUSR1);
    puts(getenv("PLUGIN_STATE"));
}
#endif
