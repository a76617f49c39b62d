// libzmq comes in with a plugin, out of the global scope, and is called without a PLT or with one.
// CASES: lazy no_plt
// LOAD: TRANSPORT
// FLAGS: -Wl,--as-needed -lzmq
// FLAGS[no_plt]: -fno-plt -Wl,-z,now,-z,relro
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

#ifdef TRANSPORT
#include <zmq.h>

static void *context;

static void transport_stop(void) { zmq_ctx_term(context); } // ROLE: use

void transport_start(void)
{
    context = zmq_ctx_new();
    zmq_close(zmq_socket(context, ZMQ_PAIR));       // NOT-ROLE: create
    void *router = zmq_socket(context, ZMQ_ROUTER); // ROLE: create
    if (FIXED)
        zmq_close(router);
    atexit(transport_stop);
}
#else
int main(void)
{
    REQUIRE(dlsym(RTLD_DEFAULT, "zmq_socket") == NULL);
    find_action(dlopen(TRANSPORT_PATH, RTLD_LAZY | RTLD_LOCAL), "transport_start")();
}
#endif
