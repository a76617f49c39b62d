// Each of many loads registers all it can and undoes it; the key's destructor is never called.
// LOAD: PLUGIN
#include "common.h"

#ifdef PLUGIN
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction previous;
static pthread_t worker;

static void on_signal(int number) {}
static void drop_value(void *value) {}
static void *work(void *unused)
{
    return pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex), unused;
}

static void plugin_stop(void)
{
    pthread_join(worker, NULL);
    sigaction(SIGUSR1, &previous, NULL);
    unsetenv("PLUGIN_STATE");
    pthread_mutex_destroy(&mutex);
}

void plugin_start(void)
{
    pthread_key_t unused_key;
    pthread_key_create(&unused_key, drop_value);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, &previous);
    putenv("PLUGIN_STATE=started");
    worker = start_thread(work, NULL);
    atexit(plugin_stop);
}
#else
static void cycle(void)
{
    for (int round = 0; round < 50; round++) {
        void *plugin = load(PLUGIN_PATH);
        find_action(plugin, "plugin_start")();
        REQUIRE(dlclose(plugin) == 0 && !dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_NOLOAD));
    }
}

int main(void)
{
    cycle();
    atexit(cycle);
}
#endif
