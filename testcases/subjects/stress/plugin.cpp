// A library that uses all that an unload must undo: statics, locks, handlers, a key and the heap.
#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace
{
struct Table {
    Table()
    {
        pthread_key_create(&key, [](void *) {});
    }
    ~Table()
    {
        std::lock_guard<std::mutex> hold(lock);
        pthread_key_delete(key);
    }
    std::mutex lock;
    std::map<int, std::string> rows;
    pthread_key_t key;
} table;

const int registered = std::atexit([] {}) + std::at_quick_exit([] {});
} // namespace

extern "C" void work()
{
    std::lock_guard<std::mutex> hold(table.lock);
    table.rows[registered].assign(100, 'x');
}

extern "C" void nap()
{
    std::this_thread::sleep_for(std::chrono::microseconds(30));
}
