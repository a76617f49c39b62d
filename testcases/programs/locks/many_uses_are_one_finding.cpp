// One destructor locks two mutexes of one dead object, from two lines, a hundred times.
// EXPECT: error lock-after-destroy "ledger"
#include "common.h"

#include <mutex>

struct Ledger {
    ~Ledger() { puts("ledger closed"); }
    std::mutex debits, credits;
};

static Ledger &books()
{
    static Ledger ledger;
    return ledger;
}

struct Till {
    Till()
    {
        if (FIXED)
            books();
    }
    ~Till()
    {
        for (int sale = 0; sale < 100; sale++) {
            std::lock_guard<std::mutex> first(books().debits); // ROLE: use
            std::lock_guard<std::mutex> second(books().credits);
        }
    }
} till;

int main() { books(); }
