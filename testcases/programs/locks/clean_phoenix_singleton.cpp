// A singleton that finds itself destroyed is built again in place, and registers a second end.
#include "common.h"

#include <mutex>
#include <new>
#include <string>

static bool is_dead;

struct Log {
    ~Log() { is_dead = true; }
    static Log &instance()
    {
        static Log log;
        if (is_dead) {
            new (&log) Log;
            is_dead = false;
            atexit([] { log.~Log(); });
        }
        return log;
    }
    std::mutex mutex;
    std::string text;
};

static struct Client {
    ~Client() { std::lock_guard<std::mutex> hold(Log::instance().mutex); }
} client;

int main() { Log::instance(); }
