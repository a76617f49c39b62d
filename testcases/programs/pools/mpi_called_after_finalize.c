// Open MPI ends the process with a message that says neither who called nor who finalized.
// CASES: call init finalize
// PACKAGES: ompi-c
// EXPECT: error use-after-destroy "MPI"
// NATIVE: 1
#include "mpi_alone.h"

static NOINLINE void last_words(void) // ROLE: use "last_words"
{
    int rank;
    if (is_case("init"))
        MPI_Init(NULL, NULL);
    else if (is_case("finalize"))
        MPI_Finalize();
    else
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

int main(void)
{
    start_alone();
    MPI_Finalize(); // ROLE: destroy
    int finalized;
    MPI_Finalized(&finalized);
    if (!FIXED || !finalized)
        last_words();
}
