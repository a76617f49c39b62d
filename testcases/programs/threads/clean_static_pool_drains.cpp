// A static pool's workers use its locks, and their own thread_local objects, while it is destroyed.
#include "common.h"

#include <condition_variable>
#include <mutex>
#include <thread>

class Pool
{
public:
    Pool()
    {
        for (std::thread &worker : workers)
            worker = std::thread(&Pool::work, this);
    }
    ~Pool()
    {
        mutex.lock();
        closing = true;
        mutex.unlock();
        changed.notify_all();
        for (std::thread &worker : workers)
            worker.join();
        printf("%d retired\n", retired);
    }

private:
    struct Badge {
        ~Badge()
        {
            std::lock_guard<std::mutex> hold(pool->mutex);
            pool->retired++;
        }
        Pool *pool;
    };

    void work()
    {
        thread_local Badge badge{this};
        std::unique_lock<std::mutex> hold(mutex);
        while (!closing)
            changed.wait_for(hold, std::chrono::minutes(5));
    }

    std::mutex mutex;
    std::condition_variable changed;
    bool closing = false;
    int retired = 0;
    std::thread workers[3];
};

int main() { static Pool pool; }
