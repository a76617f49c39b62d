// An object's finalizer blocks while the interpreter shuts down, before exit is ever reached.
// PACKAGES: python3-embed
// OPTIONS: --hang-timeout=500ms
// EXPECT: error shutdown-hang
// NATIVE: hang
#include <Python.h>

#include "common.h"

int main(void)
{
    Py_Initialize();
    PyRun_SimpleString("import os\n"
                       "class Client:\n"
                       "    def __init__(self): self.replies, self.peer = os.pipe()\n"
                       "    def __del__(self, read=os.read): read(self.replies, 1)\n"
                       "client = Client()\n");
    if (FIXED)
        PyRun_SimpleString("os.close(client.peer)");
    return Py_FinalizeEx(); // ROLE: use
}
