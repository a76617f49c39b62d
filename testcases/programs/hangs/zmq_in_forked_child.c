// A child either leaks a socket of its own context, or retries for ever on the one it inherited.
// CASES: own inherited
// PACKAGES: libzmq
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

#include <zmq.h>

static NOINLINE void terminate(void *context)
{
    while (zmq_ctx_term(context) == -1 && errno == EINTR) // ROLE: use "terminate"
        continue;
}

static NOINLINE void run_child(void *inherited)
{
    if (is_case("own")) {
        void *context = zmq_ctx_new();
        void *results = zmq_socket(context, ZMQ_PUSH); // ROLE[own]: create
        if (FIXED)
            zmq_close(results);
        terminate(context);
    } else if (!FIXED) {
        terminate(inherited);
    }
    exit(0);
}

int main(void)
{
    void *context = zmq_ctx_new();
    void *control = zmq_socket(context, ZMQ_PULL); // NOT-ROLE[own]: create
    await_threads_asleep();
    pid_t child = fork();
    if (child == 0)
        run_child(context);
    child_status(child);
    zmq_close(control);
    terminate(context);
}
