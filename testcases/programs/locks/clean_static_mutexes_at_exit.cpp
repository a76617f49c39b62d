// Static mutexes that no platform destroys before this handler runs.
#include "common.h"

#include <mutex>

static std::mutex global_mutex;

static void lock_c_mutex()
{
    static pthread_mutex_t c_mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&c_mutex);
    pthread_mutex_unlock(&c_mutex);
}

static void lock_older_mutex()
{
    static std::mutex older;
    std::lock_guard<std::mutex> hold(older);
}

static void finish()
{
    static std::mutex first_used_during_exit;
    std::scoped_lock hold(global_mutex, first_used_during_exit);
    lock_c_mutex();
    lock_older_mutex();
    puts("finished");
}

int main()
{
    lock_older_mutex();
    atexit(finish);
    lock_c_mutex();
    std::lock_guard<std::mutex> hold(global_mutex);
}
