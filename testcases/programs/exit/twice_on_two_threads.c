// A thread that loses its connection calls exit while main's exit is closing that connection.
// EXPECT: error exit-race
#include "common.h"

static int connection[2];

static void *receive(void *unused)
{
    char byte;
    if (read(connection[0], &byte, 1) == 0 && !FIXED)
        exit(0); // ROLE: use
    return unused;
}

static void disconnect(void)
{
    close(connection[1]);
    await_threads_asleep(); // From glibc 2.41 on, the second exit waits for the first.
}

int main(void)
{
    REQUIRE(pipe(connection) == 0);
    pthread_detach(start_thread(receive, NULL));
    atexit(disconnect);
    exit(0); // ROLE: destroy
}
