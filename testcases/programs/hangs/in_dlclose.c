// Unloading is a teardown too: the plugin's destructor joins a thread that it never told to stop.
// LOAD: PLUGIN
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

#ifdef PLUGIN
static sem_t stop;
static pthread_t indexer;

static void *index_files(void *unused) { return sem_wait(&stop), unused; } // ROLE: use

void plugin_start(void)
{
    sem_init(&stop, 0, 0);
    indexer = start_thread(index_files, NULL); // ROLE: create
}

__attribute__((destructor)) static void plugin_stop(void)
{
    if (FIXED)
        sem_post(&stop);
    pthread_join(indexer, NULL); // ROLE: use
}
#else
int main(void)
{
    void *plugin = load(PLUGIN_PATH);
    find_action(plugin, "plugin_start")();
    dlclose(plugin); // ROLE: destroy
}
#endif
