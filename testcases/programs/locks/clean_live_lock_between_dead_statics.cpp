// A lock lies between two dead statics, with symbols to tell their sizes and without.
// CASES: symbols stripped
// FLAGS[stripped]: -s
#include "common.h"

struct Timer {
    ~Timer() { printf("%ld ticks\n", ticks); }
    long ticks;
};

static void report();
static int registered = atexit(report);

Timer before;
pthread_mutex_t between;
Timer after;

static void report()
{
    REQUIRE(pthread_mutex_lock(&between) == 0);
    pthread_mutex_unlock(&between);
}

int main() { return registered; }
