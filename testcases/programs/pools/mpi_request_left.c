// A request is still there at MPI_Finalize. A persistent one that is inactive is merely leaked.
// CASES: receive profiling_name collective started inactive among_many
// PACKAGES: ompi-c
// EXPECT[receive profiling_name collective started among_many]: error dangling-pool-entry
// EXPECT[inactive]: warning dangling-pool-entry
#include "mpi_alone.h"

enum { MANY = 2000, NEVER_SENT = MANY };

static MPI_Request requests[MANY + 1];
static int words[MANY + 1];

static NOINLINE int listen_for_stop(MPI_Request *request) // ROLE: create "listen_for_stop"
{
    if (is_case("collective"))
        return MPI_Ibarrier(MPI_COMM_WORLD, request);
    if (is_case("profiling_name"))
        return PMPI_Irecv(words, 1, MPI_INT, 0, NEVER_SENT, MPI_COMM_WORLD, request);
    if (is_case("started") || is_case("inactive"))
        return MPI_Recv_init(words, 1, MPI_INT, 0, NEVER_SENT, MPI_COMM_WORLD, request) ||
               MPI_Start(request);
    return MPI_Irecv(words, 1, MPI_INT, 0, NEVER_SENT, MPI_COMM_WORLD, request);
}

static void exchange_many(void)
{
    static int indices[MANY + 1];
    for (int i = 1; i <= MANY; i++) {
        MPI_Irecv(&words[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]); // NOT-ROLE: create
        MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    for (int left = MANY, done; left > 0; left -= done)
        MPI_Waitsome(MANY + 1, requests, &done, indices, MPI_STATUSES_IGNORE);
}

int main(void)
{
    start_alone();
    REQUIRE(listen_for_stop(requests) == MPI_SUCCESS);
    if (is_case("among_many"))
        exchange_many();
    int done;
    if (!is_case("collective")) {
        MPI_Test(requests, &done, MPI_STATUS_IGNORE);
        MPI_Cancel(requests);
    }
    if (FIXED || is_case("inactive"))
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    if (FIXED && requests[0] != MPI_REQUEST_NULL)
        MPI_Request_free(requests);
    MPI_Finalize(); // ROLE: destroy
}
