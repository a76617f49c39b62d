// There is no call to hook, so only the sockets' descriptors tell which one is still open.
// FLAGS: -l:libzmq.a -lstdc++ -lm -lsodium -lpgm -lnorm -lgssapi_krb5 -lbsd
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

#include <zmq.h>

static void *context;

static void stop_messaging(void) { zmq_ctx_term(context); } // ROLE: use

int main(void)
{
    context = zmq_ctx_new();
    void *probe = zmq_socket(context, ZMQ_REQ); // NOT-ROLE: create
    void *feed = zmq_socket(context, ZMQ_SUB);  // ROLE: create
    zmq_close(probe);
    if (FIXED)
        zmq_close(feed);
    atexit(stop_messaging);
}
