// After pthread_exit in main the program runs on, which is no teardown and no hang.
// OPTIONS: --hang-timeout=300ms
#include "common.h"

static pthread_t main_thread;

static void finish(void) { puts("finished"); }

static void *serve(void *unused)
{
    pthread_join(main_thread, NULL);
    REQUIRE(system("sleep 0.6") == 0);
    puts("served");
    return unused;
}

int main(void)
{
    atexit(finish);
    main_thread = pthread_self();
    start_thread(serve, NULL);
    pthread_exit(NULL);
}
