// The socket that CZMQ keeps for its own log, an explicit end, and a clean-up that runs just in time.
// CASES: log_sender explicit exit_handler
// PACKAGES: libczmq
#include <czmq.h>

#include "common.h"

static zsock_t *reports;

static void stop_reporting(void) { zsock_destroy(&reports); }

int main(void)
{
    zsys_set_logstream(NULL);
    if (is_case("log_sender"))
        zsys_set_logsender("inproc://log");
    REQUIRE((reports = zsock_new_pub("inproc://reports")));
    if (is_case("exit_handler"))
        atexit(stop_reporting);
    else
        stop_reporting();
    if (is_case("explicit"))
        zsys_shutdown();
}
