// exit in the handler of a signal that is no fault masks nothing.
#include "common.h"

static void finish(void) { puts("finished"); }
static void on_terminate(int number) { exit(0); }

int main(void)
{
    atexit(finish);
    signal(SIGTERM, on_terminate);
    raise(SIGTERM);
    return 1;
}
