// A thread that has not reached its first wait is waited for, however busy the machine is.
// OPTIONS: --provoke
// EXPECT: error lock-after-destroy "report"
#include "common.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>

enum { STARVED_US = 100 * 1000 };

static pthread_mutex_t counters = PTHREAD_MUTEX_INITIALIZER;
static int to_tracer[2], to_worker[2], to_main[2];
static char *barrier;

static void send_word(const int *ends, int word)
{
    REQUIRE(write(ends[1], &word, sizeof word) == sizeof word);
}

static int receive_word(const int *ends)
{
    int word;
    REQUIRE(read(ends[0], &word, sizeof word) == sizeof word);
    return word;
}

// A thread that a tracer holds at a fault is in no call and does not run, like one without a CPU.
static void starve_worker(void)
{
    int worker = receive_word(to_tracer);
    REQUIRE(ptrace(PTRACE_SEIZE, worker, 0, 0) == 0);
    send_word(to_worker, 0);
    REQUIRE(waitpid(worker, NULL, __WALL) == worker);
    send_word(to_main, 0);
    receive_word(to_tracer);
    usleep(STARVED_US);
    ptrace(PTRACE_DETACH, worker, 0, 0);
    _exit(0);
}

static void *report(void *unused)
{
    send_word(to_tracer, gettid());
    receive_word(to_worker);
    *(volatile char *)barrier = 1;
    for (;;) {
        sleep(FIVE_MINUTES_S);
        pthread_mutex_lock(&counters); // ROLE: use
        pthread_mutex_unlock(&counters);
    }
    return unused;
}

static void finalize(void) { pthread_mutex_destroy(&counters); } // ROLE: destroy

int main(void)
{
    REQUIRE(pipe(to_tracer) == 0 && pipe(to_worker) == 0 && pipe(to_main) == 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() == 0)
        starve_worker();
    barrier = map_pages(1);
    REQUIRE(mprotect(barrier, PAGE, PROT_NONE) == 0);
    if (!FIXED)
        atexit(finalize);
    pthread_detach(start_thread(report, NULL)); // ROLE: create
    receive_word(to_main);
    REQUIRE(mprotect(barrier, PAGE, PROT_WRITE) == 0);
    send_word(to_tracer, 0);
}
