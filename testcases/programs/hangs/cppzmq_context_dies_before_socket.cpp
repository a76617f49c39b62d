// Members die in reverse order, so the context waits for a socket that is next in line.
// PACKAGES: libzmq
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// ROLE: use "Publisher::~Publisher"
// NATIVE: hang
#include "common.h"

#include <zmq.hpp>

struct Publisher {
    void open() { socket = zmq::socket_t(context, zmq::socket_type::pub); } // ROLE: create
    ~Publisher()
    {
        if (FIXED)
            socket.close();
    }
    zmq::socket_t socket;
    zmq::context_t context;
} publisher;

int main() { publisher.open(); }
