// A static's destructor destroys none of its locks, and an older handler then uses one.
// CASES: mutex mutex_try read write cond sem spin barrier mtx cnd
// EXPECT: error lock-after-destroy "scheduler"
// ROLE: destroy "Scheduler::~Scheduler"
// ROLE: create "get_scheduler"
#include "every_lock.h"

struct Scheduler {
    Scheduler() { init_locks(&guards); }
    ~Scheduler() { puts("scheduler gone"); }
    locks guards;
};

static Scheduler &get_scheduler()
{
    static Scheduler scheduler;
    return scheduler;
}

static void cancel_jobs() { use_lock(&get_scheduler().guards); } // ROLE: use

int main()
{
    if (FIXED)
        get_scheduler();
    atexit(cancel_jobs);
    get_scheduler();
}
