// Aborts during exit: the static Server is destroyed with a session still open.
#include <cassert>
#include <thread>
#include <unistd.h>

struct Server {
    int open_sessions = 0;
    ~Server()
    {
        assert(open_sessions == 0);
    }
};

static Server server;

static void listen_for_ever()
{
    pause();
}

int main()
{
    std::thread(listen_for_ever).detach();
    server.open_sessions++; // and nothing closes it
    usleep(200 * 1000);
#ifdef FIXED
    server.open_sessions--;
#endif
}

// EXPECT: error crash "open_sessions == 0"
// NATIVE: SIGABRT
