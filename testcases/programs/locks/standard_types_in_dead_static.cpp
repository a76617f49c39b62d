// The C++ library's own locks, deep inside a base class of a template's static.
// CASES: mutex recursive timed shared condition
// EXPECT: error lock-after-destroy "instance"
// ORACLE[mutex]: SIGABRT
#include "common.h"

#include <condition_variable>
#include <mutex>
#include <shared_mutex>

struct Guarded {
    long generation = 0;
    struct {
        std::mutex plain;
        std::recursive_mutex recursive;
        std::timed_mutex timed;
        std::shared_mutex shared;
        std::condition_variable changed;
    } sync;
};

struct Settings : Guarded {
    ~Settings() { puts("settings saved"); }
    NOINLINE void touch()
    {
        if (is_case("mutex"))
            std::lock_guard<std::mutex> hold(sync.plain);
        if (is_case("recursive"))
            std::lock_guard<std::recursive_mutex> hold(sync.recursive);
        if (is_case("timed"))
            std::unique_lock<std::timed_mutex> hold(sync.timed, std::chrono::seconds(1));
        if (is_case("shared"))
            std::shared_lock<std::shared_mutex> hold(sync.shared);
        if (is_case("condition"))
            sync.changed.notify_all();
    }
};

template <class T> T &singleton()
{
    static T instance;
    return instance;
}

struct Window {
    Window()
    {
        if (FIXED)
            singleton<Settings>();
    }
    ~Window() { singleton<Settings>().touch(); } // ROLE: use
} window;

int main() { singleton<Settings>().touch(); }
