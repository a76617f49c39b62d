// Memory that is mapped where a library used to be is alive.
// LOAD: PLUGIN
#include "common.h"

#ifdef PLUGIN
pthread_mutex_t plugin_mutex = PTHREAD_MUTEX_INITIALIZER;
#else
static pthread_mutex_t *mutex;

static void use_mutex(void)
{
    REQUIRE(pthread_mutex_lock(mutex) == 0);
    pthread_mutex_unlock(mutex);
}

int main(void)
{
    void *plugin = load(PLUGIN_PATH);
    void *old_page = (void *)((size_t)dlsym(plugin, "plugin_mutex") & -PAGE);
    dlclose(plugin);
    mutex = mmap(old_page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    use_mutex();
    atexit(use_mutex);
}
#endif
