// What happens to a socket's user after zsys_shutdown belongs to the socket's finding.
// PACKAGES: libczmq libzmq
// EXPECT: error dangling-pool-entry "connect_reports"
#include <czmq.h>

#include "common.h"

static zsock_t *reports;

static void disconnect_reports(void) { zsock_destroy(&reports); } // ROLE: use

static NOINLINE void connect_reports(void)
{
    reports = zsock_new_pub("inproc://reports"); // ROLE: create
}

int main(void)
{
    if (FIXED)
        zsys_init();
    atexit(disconnect_reports);
    connect_reports();
    zsys_set_logstream(NULL);
}
