// A static std::thread that is still joinable terminates the process from its destructor.
// CASES: running finished
// EXPECT: error unjoined-thread
// NATIVE: SIGABRT
#include "common.h"

#include <thread>

static sem_t stop;

static void watch_files()
{
    if (is_case("running"))
        sem_wait(&stop);
}

struct Watcher {
    void start() { thread = std::thread(watch_files); } // ROLE: create
    ~Watcher()
    {
        if (FIXED) {
            sem_post(&stop);
            thread.join();
        }
    }
    std::thread thread;
} watcher;

int main()
{
    sem_init(&stop, 0, 0);
    watcher.start();
    await_threads_asleep();
}
