// Boost really destroys its mutex, and throws from the late lock. The abort is the same finding.
// EXPECT: error lock-after-destroy "seats"
// ROLE: destroy "Seats::~Seats"
// NATIVE: SIGABRT
#include "common.h"

#include <boost/thread/mutex.hpp>

struct Seats {
    int taken = 0;
    boost::mutex mutex;
};

static void take_seats(int count)
{
    static Seats seats;
    boost::mutex::scoped_lock hold(seats.mutex); // ROLE: use
    seats.taken += count;
}

struct Licence {
    Licence()
    {
        if (FIXED)
            take_seats(0);
    }
    ~Licence() { take_seats(-1); } // ROLE: use
} licence;

int main() { take_seats(1); }
