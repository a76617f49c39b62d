// A destructor joins its worker while it holds the lock that the worker needs in order to stop.
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

#include <mutex>
#include <thread>

struct Uploader {
    void start() { worker = std::thread(&Uploader::run, this); } // ROLE: create
    void run()
    {
        sem_wait(&stop);
        std::lock_guard<std::mutex> hold(mutex); // ROLE: use
    }
    ~Uploader()
    {
        std::unique_lock<std::mutex> hold(mutex);
        sem_post(&stop);
        if (FIXED)
            hold.unlock();
        worker.join(); // ROLE: use
    }
    sem_t stop;
    std::mutex mutex;
    std::thread worker;
} uploader;

int main()
{
    sem_init(&uploader.stop, 0, 0);
    uploader.start();
}
