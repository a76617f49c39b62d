// A detached thread logs now and then. If it wakes while exit destroys the logger, it uses freed
// memory: seldom with a short period, and next to never with a long one.
//
//   g++ -g late_heartbeat.cpp && exitsan --provoke ./a.out
//
// OPTIONS: --provoke
// EXPECT: error lock-after-destroy|use-after-destroy "logger"
// STATUS: 66|SIGSEGV
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#ifndef PERIOD_US
#define PERIOD_US 300000000
#endif

class Logger
{
public:
    long count(const std::string &event)
    {
        std::lock_guard<std::mutex> hold(mutex_);
        return ++counts_.at(event);
    }

private:
    std::mutex mutex_;
    std::map<std::string, long> counts_ = {{"started", 0}, {"still alive", 0}};
};

#ifdef FIXED
static Logger &logger = *new Logger; // Never destroyed, so it outlives every thread.
#else
static Logger logger;
#endif

static std::atomic<long> beats;

static void beat()
{
    for (;; std::this_thread::sleep_for(std::chrono::microseconds(PERIOD_US)))
        beats = logger.count("still alive"); // ROLE: use
}

int main()
{
    std::thread(beat).detach(); // ROLE: create
    logger.count("started");
    while (!beats)
        std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}
