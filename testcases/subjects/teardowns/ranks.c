/* Rank 0 finalizes at once. The others first enter a barrier, sleep, or keep calling MPI. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

enum { SLOW_US = 1500000 };

int main(int argc, char **argv)
{
    int rank = 0, found = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double end = MPI_Wtime() + SLOW_US / 1e6;
    if (rank && strcmp(argv[1], "barrier") == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    if (rank && strcmp(argv[1], "sleep") == 0)
        usleep(SLOW_US);
    while (rank && strcmp(argv[1], "probe") == 0 && MPI_Wtime() < end)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
