// CASES: main thread exit
// EXPECT: error crash "open_files == 0"
// NATIVE: SIGABRT
#include "common.h"

#include <assert.h>

static volatile int open_files = FIXED ? 0 : 2;

static void unmount(void) { assert(open_files == 0); } // ROLE: use
static void *unmount_in_background(void *unused) { return unmount(), unused; }

int main(void)
{
    if (is_case("main"))
        unmount();
    if (is_case("thread"))
        pthread_join(start_thread(unmount_in_background, NULL), NULL); // ROLE[thread]: create
    if (is_case("exit"))
        atexit(unmount);
    exit(0); // ROLE[exit]: destroy
}
