// A worker calls exit, which runs its pool's destructor on that same thread.
// NATIVE: SIGABRT
// EXPECT: error crash "Pool::~Pool" "deadlock"
#include "common.h"

#include <future>
#include <thread>

struct Pool {
    std::thread *worker;
    NOINLINE ~Pool()
    {
        if (FIXED && worker->get_id() == std::this_thread::get_id())
            worker->detach();
        else
            worker->join(); // ROLE: use
    }
};

static Pool pool;

int main()
{
    std::promise<void> started;
    pool.worker = new std::thread([ready = started.get_future()] {
        ready.wait();
        await_threads_asleep();
        exit(0);
    });
    started.set_value();
    park();
}
