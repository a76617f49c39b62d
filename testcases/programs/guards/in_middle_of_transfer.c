// The buffer starts in good memory, and only its tail lies in the guard page.
// EXPECT: error guard-page-access
// NATIVE: SIGABRT
#include "common.h"

#include <sys/socket.h>

int main(void)
{
    int sockets[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) == 0);
    char *region = map_pages(2);
    mprotect(region + PAGE, PAGE, PROT_NONE);                            // ROLE: destroy
    if (send(sockets[0], region + PAGE - 100, FIXED ? 100 : 200, 0) < 0) // ROLE: use
        abort();
}
