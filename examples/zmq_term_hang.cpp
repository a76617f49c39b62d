// zmq_ctx_term waits until every socket is closed. An early return forgets one, so the program does
// its work and then never exits.
//
//   g++ -g zmq_term_hang.cpp -lzmq && exitsan --hang-timeout=1 ./a.out
//
// PACKAGES: libzmq
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include <cstdio>
#include <zmq.h>

struct Messaging {
    void *context = zmq_ctx_new();

    ~Messaging()
    {
        zmq_ctx_term(context); // ROLE: use
    }
};

static Messaging messaging;

static bool has_news()
{
    void *socket = zmq_socket(messaging.context, ZMQ_PULL); // ROLE: create
    zmq_bind(socket, "inproc://news");
    char headline[80];
    if (zmq_recv(socket, headline, sizeof headline, ZMQ_DONTWAIT) < 0) {
#ifdef FIXED
        zmq_close(socket);
#endif
        return false;
    }
    zmq_close(socket);
    return true;
}

int main()
{
    std::puts(has_news() ? "news" : "no news");
    std::fflush(stdout);
}
