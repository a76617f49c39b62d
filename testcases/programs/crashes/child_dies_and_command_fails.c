// The same crash as in a death test is an error once the whole command fails.
// EXPECT: error crash
// NATIVE: 1
#include "common.h"

int main(void)
{
    pid_t child = fork();
    if (child == 0 && !FIXED)
        abort(); // ROLE: use
    return child && child_status(child) != 0;
}
