// A child that is meant to die, in a command that succeeds.
// EXPECT: note crash
#include "common.h"

int main(void)
{
    pid_t child = fork();
    if (child == 0)
        abort(); // ROLE: use
    return child_status(child) != 128 + SIGABRT;
}
