// A call that the library turns down because its connection or context has gone.
// CASES: sqlite zeromq
// PACKAGES: sqlite3 libzmq
// EXPECT[sqlite]: error use-after-destroy "sqlite3_exec"
// EXPECT[zeromq]: error use-after-destroy "zmq_ctx_term"
#include "common.h"

#include <sqlite3.h>
#include <zmq.h>

static sqlite3 *store;
static void *context;

static void say_goodbye(void) // ROLE: use "say_goodbye"
{
    if (store)
        sqlite3_exec(store, "SELECT 1", NULL, NULL, NULL);
    if (context && !FIXED)
        zmq_ctx_term(context);
}

static void disconnect(void) // ROLE: destroy "disconnect"
{
    sqlite3_close(store);
    if (context)
        zmq_ctx_term(context);
}

int main(void)
{
    if (is_case("sqlite"))
        sqlite3_open(":memory:", &store);
    else
        context = zmq_ctx_new();
    atexit(FIXED ? disconnect : say_goodbye);
    atexit(FIXED ? say_goodbye : disconnect);
}
