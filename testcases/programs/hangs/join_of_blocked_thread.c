// The handler sets a flag that the thread, blocked in accept, never reads.
// CASES: pthread c11
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include "common.h"

#include <sys/socket.h>
#include <threads.h>

static int listener;
static volatile bool stopping;
static pthread_t server, bystander;

static void *serve(void *unused)
{
    while (!stopping)
        close(accept(listener, NULL, NULL)); // ROLE: use
    return unused;
}

static void *idle(void *unused) { return park(), unused; } // NOT-ROLE: use

static void stop_server(void)
{
    stopping = true;
    if (FIXED)
        shutdown(listener, SHUT_RDWR);
    if (is_case("c11"))
        thrd_join(server, NULL); // ROLE[c11]: use
    else
        pthread_join(server, NULL); // ROLE[pthread]: use
}

int main(void)
{
    const sa_family_t any_name = AF_UNIX;
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(bind(listener, (const struct sockaddr *)&any_name, sizeof any_name) == 0);
    REQUIRE(listen(listener, 1) == 0);
    bystander = start_thread(idle, NULL); // NOT-ROLE: create
    server = start_thread(serve, NULL);   // ROLE: create
    await_threads_asleep();
    atexit(stop_server);
    exit(0); // ROLE: destroy
}
