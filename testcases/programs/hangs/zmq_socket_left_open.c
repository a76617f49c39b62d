// Of three sockets, one holds the context: the others are closed, or belong to another context.
// CASES: zmq_ctx_term zmq_ctx_destroy zmq_term in_main
// PACKAGES: libzmq
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

#include <zmq.h>

static void *context;

static NOINLINE void stop_messaging(void)
{
    if (is_case("zmq_ctx_destroy"))
        zmq_ctx_destroy(context); // ROLE[zmq_ctx_destroy]: use
    else if (is_case("zmq_term"))
        zmq_term(context); // ROLE[zmq_term]: use
    else
        zmq_ctx_term(context); // ROLE[zmq_ctx_term in_main]: use
}

int main(void)
{
    context = zmq_ctx_new();
    void *jobs = zmq_socket(context, ZMQ_PULL);  // NOT-ROLE: create
    void *events = zmq_socket(context, ZMQ_PUB); // ROLE: create
    zmq_socket(zmq_ctx_new(), ZMQ_REQ);          // NOT-ROLE: create
    zmq_bind(jobs, "inproc://jobs");
    zmq_bind(events, "inproc://events");
    zmq_close(jobs);
    if (FIXED)
        zmq_close(events);
    if (is_case("in_main"))
        stop_messaging();
    else
        atexit(stop_messaging);
}
