// Before exit no wait is cut short, and no handler sees the clock jump.
// OPTIONS: --provoke
#include "common.h"

#include <poll.h>

static long started_ms;

static void *idle(void *unused)
{
    for (;;)
        sleep(FIVE_MINUTES_S);
}

static void *wait_in_full(void *unused)
{
    long before = now_ms();
    usleep(20 * 1000);
    poll(NULL, 0, 20);
    REQUIRE(now_ms() - before >= 40);
    return unused;
}

static void check_clock(void) { REQUIRE(now_ms() - started_ms < FIVE_MINUTES_MS / 2); }

int main(void)
{
    started_ms = now_ms();
    pthread_detach(start_thread(idle, NULL));
    pthread_join(start_thread(wait_in_full, NULL), NULL);
    for (int i = 0; i < 1000; i++)
        atexit(check_clock);
}
