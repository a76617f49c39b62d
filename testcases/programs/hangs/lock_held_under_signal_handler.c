// A signal's handler calls exit, whose handler wants the lock that the interrupted code holds.
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

static pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t interrupted;

static void close_log(void) { pthread_mutex_lock(&log_mutex); } // ROLE: use

static void on_terminate(int number)
{
    interrupted = true;
    if (!FIXED)
        exit(0); // ROLE: destroy
}

static NOINLINE void write_log(void)
{
    pthread_mutex_lock(&log_mutex);
    raise(SIGTERM); // ROLE: use
    pthread_mutex_unlock(&log_mutex);
}

int main(void)
{
    atexit(close_log);
    signal(SIGTERM, on_terminate);
    while (!interrupted)
        write_log();
}
