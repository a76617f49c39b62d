// Two statics of one type, each used late by a handler of its own.
// EXPECT: error lock-after-destroy "inbox"
// EXPECT: error lock-after-destroy "outbox"
#include "common.h"

#include <mutex>

struct Queue {
    ~Queue() { puts("queue gone"); }
    void drain() { std::lock_guard<std::mutex> hold(mutex); }
    long length = 0;
    std::mutex mutex;
};

static Queue &incoming()
{
    static Queue inbox;
    return inbox;
}
static Queue &outgoing()
{
    static Queue outbox;
    return outbox;
}

static void stop_reading() { incoming().drain(); } // ROLE: use
static void stop_writing() { outgoing().drain(); } // ROLE: use

int main()
{
    if (FIXED) {
        incoming();
        outgoing();
    }
    atexit(stop_reading);
    atexit(stop_writing);
    incoming().drain();
    outgoing().drain();
}
