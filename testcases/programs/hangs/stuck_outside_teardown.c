// A deadlock in main is no shutdown hang; only --timeout ends it.
// OPTIONS: --hang-timeout=200ms --timeout=2s
// EXPECT: error stuck
// NATIVE: hang
// STATUS: 124
#include "common.h"

int main(void)
{
    sem_t ready;
    sem_init(&ready, 0, FIXED);
    sem_wait(&ready); // ROLE: use
}
