// The crash touches no grave, and the report still points to the static that had died.
// NATIVE: SIGABRT
// EXPECT: error crash "is_open"
#include "common.h"

#include <cassert>

struct Journal {
    ~Journal() { is_open = false; }
    void append() const { assert(is_open); } // ROLE: use
    volatile bool is_open = true;
};

static Journal &journal()
{
    static Journal instance; // ROLE: context
    return instance;
}

static struct Session {
    Session()
    {
        if (FIXED)
            journal();
    }
    ~Session() { journal().append(); }
} session;

int main() { journal().append(); }
