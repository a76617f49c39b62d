// One handler frees what its worker reads, and only then stops it.
// OPTIONS: --provoke
// STATUS: SIGSEGV
// EXPECT: error use-after-destroy "serve"
#include "common.h"

#include <stdatomic.h>

static const char **routes;
static atomic_bool stopping;
static pthread_t server;

static void *serve(void *unused)
{
    for (; !stopping; usleep(200 * 1000))
        REQUIRE(*(const volatile char *)routes[2] == '/'); // ROLE: use
    return unused;
}

static void finalize(void)
{
    if (!FIXED)
        free(routes); // ROLE: destroy
    stopping = true;
    pthread_join(server, NULL);
}

int main(void)
{
    routes = calloc(4, sizeof *routes);
    routes[2] = "/";
    atexit(finalize);
    server = start_thread(serve, NULL); // ROLE: create
    await_threads_asleep();
}
