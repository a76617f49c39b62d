// A socket is left at zsys_shutdown, whether CZMQ knows where it was made and closes it, or not.
// CASES: checked unchecked explicit actor destroyed_late
// PACKAGES: libczmq libzmq
// EXPECT: error dangling-pool-entry
#include <czmq.h>

#include "common.h"

static zsock_t *socket_left;
static zactor_t *actor_left;

static void serve(zsock_t *pipe, void *unused)
{
    (void)unused;
    zsock_signal(pipe, 0);
    if (FIXED)
        free(zstr_recv(pipe));
}

static NOINLINE void start_reporting(void) // ROLE: create "start_reporting"
{
    if (is_case("actor"))
        actor_left = zactor_new(serve, NULL);
    else if (is_case("unchecked") || is_case("destroyed_late"))
        socket_left = (zsock_new)(ZMQ_PUSH);
    else
        socket_left = zsock_new_push("inproc://reports");
}

int main(void)
{
    zsys_set_logstream(NULL);
    zsock_t *other = zsock_new_pull("inproc://reports"); // NOT-ROLE: create
    start_reporting();
    zsock_destroy(&other);
    if (FIXED) {
        zsock_destroy(&socket_left);
        zactor_destroy(&actor_left);
    }
    if (is_case("explicit") || is_case("destroyed_late"))
        zsys_shutdown(); // ROLE[explicit destroyed_late]: destroy
    if (is_case("destroyed_late") && socket_left)
        zmq_close(zsock_resolve(socket_left)); // ROLE[destroyed_late]: use
}
