// Every way to be done with a request, a profiler between the program and the library, a request
// that MPI_Finalize's own callback completes, and the calls that may come afterwards.
// LINK: PROFILER
// PACKAGES: ompi-c
#include "mpi_alone.h"

#ifdef PROFILER
int MPI_Irecv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm group,
              MPI_Request *request)
{
    return PMPI_Irecv(data, count, type, from, tag, group, request);
}

/* Not MPI's, whatever its name. */
void MPI_Profile_write(void) { puts("profile written"); }
#else
void MPI_Profile_write(void);

static MPI_Request pair[2];
static int sent, received;

static void post(void)
{
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &pair[0]);
    MPI_Isend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &pair[1]);
}

static bool is_pending(void) { return pair[0] != MPI_REQUEST_NULL || pair[1] != MPI_REQUEST_NULL; }

static int drain(MPI_Comm group, int key, void *value, void *state)
{
    (void)group, (void)key, (void)value, (void)state;
    return MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
}

static void complete_in_every_way(void)
{
    int flag, index, indices[2];
    for (post(); is_pending();)
        MPI_Waitany(2, pair, &index, MPI_STATUS_IGNORE);
    for (post(); is_pending();)
        MPI_Testany(2, pair, &index, &flag, MPI_STATUS_IGNORE);
    for (post(); is_pending();)
        MPI_Testsome(2, pair, &index, indices, MPI_STATUSES_IGNORE);
    for (post(); is_pending();)
        MPI_Testall(2, pair, &flag, MPI_STATUSES_IGNORE);
    post();
    MPI_Request_free(&pair[1]);
    for (MPI_Request moved = pair[0]; moved != MPI_REQUEST_NULL;)
        MPI_Test(&moved, &flag, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++) /* the library may give both one handle */
        MPI_Isend(&sent, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &pair[i]);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
}

int main(void)
{
    start_alone();
    complete_in_every_way();
    int key, flag, version;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drain, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    post();
    MPI_Finalize();

    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Initialized(&flag);
    MPI_Finalized(&flag);
    MPI_Get_version(&version, &flag);
    MPI_Get_library_version(library, &flag);
#ifdef OPEN_MPI
    REQUIRE(MPI_Wtime() >= 0 && MPI_Wtick() > 0);
#endif
    MPI_Profile_write();
}
#endif
