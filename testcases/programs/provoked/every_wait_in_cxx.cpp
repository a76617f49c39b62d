// These waits look at the clock when they wake, and go back to sleep unless it has moved.
// CASES: sleep_for sleep_until wait_for wait_until future
// OPTIONS: --provoke=threads
// EXPECT: error lock-after-destroy "sessions"
#include "common.h"

#include <future>
#include <thread>

struct Sessions {
    ~Sessions() { puts("sessions dropped"); }
    int sweeps = 0;
    std::mutex mutex;
};

#if FIXED
Sessions &sessions = *new Sessions;
#else
Sessions sessions;
#endif

static void wait_for_next_sweep()
{
    const auto period = std::chrono::minutes(5);
    auto is_stopped = [] { return false; };
    std::mutex mutex;
    std::condition_variable changed;
    std::unique_lock<std::mutex> hold(mutex);
    std::promise<void> stop;
    if (is_case("sleep_for"))
        std::this_thread::sleep_for(period);
    if (is_case("sleep_until"))
        std::this_thread::sleep_until(std::chrono::system_clock::now() + period);
    if (is_case("wait_for"))
        changed.wait_for(hold, period, is_stopped);
    if (is_case("wait_until"))
        changed.wait_until(hold, std::chrono::system_clock::now() + period, is_stopped);
    if (is_case("future"))
        stop.get_future().wait_for(period);
}

static void sweep()
{
    for (;;) {
        wait_for_next_sweep();
        std::lock_guard<std::mutex> hold(sessions.mutex); // ROLE: use
        sessions.sweeps++;
    }
}

int main()
{
    std::thread(sweep).detach(); // ROLE: create
    await_threads_asleep();
}
