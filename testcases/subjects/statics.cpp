// Static locks in each kind of place, and functions that the code patterns must tell apart.
#include <mutex>
#include <pthread.h>

struct Empty {
    ~Empty()
    {
    }
};
struct Pool {
    long count;
    std::mutex mutex_;
};
struct Registry : Empty {
    long version;
    Pool pools[2];
    static Registry &instance();
};
Registry &Registry::instance()
{
    static Registry registry;
    return registry;
}

using Lock = std::mutex;
Lock bare;
pthread_mutex_t plain[2];
struct InBytes {
    alignas(std::mutex) unsigned char bytes[sizeof(std::mutex)];
} in_bytes;
struct InUnion {
    InUnion()
    {
    }
    ~InUnion()
    {
    }
    union {
        std::mutex mutex;
    };
} in_union;

extern "C" {
void does_nothing(Empty *empty)
{
    empty->~Empty();
}
void clears(Pool *pool)
{
    pool->count = 0;
}
void unlocks(Pool *pool)
{
    pool->mutex_.unlock();
}
void locks_std(Pool *pool)
{
    std::lock_guard<std::mutex> hold(pool->mutex_);
    pool->count++;
}
void locks_plain(Pool *pool)
{
    if (pthread_mutex_lock(plain) != 0)
        __builtin_abort();
    pool->count++;
}
}

int main()
{
    return Registry::instance().version;
}
