// The dead static is private to a library, and its late user is in the program.
// CASES: plain no_plt
// FLAGS[no_plt]: -Wl,-z,now -fno-plt
// LINK: AUDIT
// EXPECT: error lock-after-destroy "journal"
// ROLE: destroy "Journal::~Journal"
#include "common.h"

void audit(const char *event);

#ifdef AUDIT
#include <mutex>

namespace
{
struct Journal {
    ~Journal() { printf("%d events\n", events); }
    int events = 0;
    std::mutex mutex;
};
} // namespace

void audit(const char *event)
{
    static Journal journal;
    std::lock_guard<std::mutex> hold(journal.mutex); // ROLE: use
    journal.events += puts(event) > 0;
}
#else
struct Account {
    Account()
    {
        if (FIXED)
            audit("opened");
    }
    ~Account() { audit("closed"); } // ROLE: use
} account;

int main() { audit("paid"); }
#endif
