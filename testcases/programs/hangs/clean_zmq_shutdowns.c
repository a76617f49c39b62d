// Correct ends of a context: waking a blocked thread, waiting out a finite linger, or none at all.
// CASES: wakes_thread finite_linger never_terminated
// PACKAGES: libzmq
// OPTIONS: --hang-timeout=400ms
#include "common.h"

#include <zmq.h>

static void *receive(void *socket)
{
    char byte;
    REQUIRE(zmq_recv(socket, &byte, 1, 0) == -1 && errno == ETERM);
    zmq_close(socket);
    return NULL;
}

int main(void)
{
    void *context = zmq_ctx_new();
    void *socket = zmq_socket(context, ZMQ_DEALER);
    REQUIRE(zmq_connect(socket, "ipc://nobody-listens") == 0);
    if (is_case("wakes_thread")) {
        pthread_t receiver = start_thread(receive, socket);
        REQUIRE(zmq_ctx_term(context) == 0);
        pthread_join(receiver, NULL);
    }
    if (is_case("finite_linger")) {
        int linger_ms = 900;
        zmq_setsockopt(socket, ZMQ_LINGER, &linger_ms, sizeof linger_ms);
        zmq_send(socket, "bye", 3, 0);
        zmq_close(socket);
        REQUIRE(zmq_ctx_term(context) == 0);
    }
}
