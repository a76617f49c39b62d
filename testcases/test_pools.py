"""The ledger at its limits, and MPI's findings under the real launcher."""

from support.compiler import package_flags
from support.process import output_of
from support.project import ROOT
from support.report import functions

MOST_ENTRIES = 2_097_152
MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *("--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"),
]

# Takes so many entries, gives back all but so many, and ends the pool.
MANY = """
    #include <exitsan.h>
    #include <stdlib.h>
    static char pool;
    static void take(long entry) { EXITSAN_POOL_ACQUIRE(&pool, 16 * entry); }
    int main(int argc, char **argv)
    {
        long taken = atol(argv[1]), kept = atol(argv[2]);
        EXITSAN_POOL_CREATE(&pool, "cells");
        for (long entry = 1; entry <= taken; entry++)
            take(entry);
        for (long entry = kept + 1; entry <= taken; entry++)
            EXITSAN_POOL_RELEASE(&pool, 16 * entry);
        EXITSAN_POOL_DESTROY(&pool);
    }
"""


def run_many(exitsan, cc, taken, kept):
    return exitsan.run(cc.c(MANY, f"-I{ROOT}/preload/include"), taken, kept)


def test_a_million_live_entries_are_one_finding_with_their_count(exitsan, cc):
    finding = run_many(exitsan, cc, 10**6, 10**6).only("error", "dangling-pool-entry")
    assert "1000000" in finding["summary"].replace(",", "")
    assert "take" in functions(finding, "create")


def test_at_the_limit_one_entry_left_is_still_found(exitsan, cc):
    outcome = run_many(exitsan, cc, MOST_ENTRIES, 1)
    outcome.only("error", "dangling-pool-entry")
    assert not any("pool" in spot for spot in outcome.report["blind_spots"])


def test_past_the_limit_the_report_says_so_and_accuses_nobody(exitsan, cc):
    outcome = run_many(exitsan, cc, MOST_ENTRIES + 37, 1)
    outcome.assert_clean()
    assert any("37" in spot and "pool" in spot for spot in outcome.report["blind_spots"])


# More threads than have a stripe of the ledger to themselves pass entries to each other.
CROWD = """
    #include <exitsan.h>
    #include <pthread.h>
    enum { THREADS = 40, TURNS = 20000 };
    static char pool;
    static long passed;
    static void *pass_on(void *first)
    {
        for (long entry = (long)first; entry < (long)first + 8 * TURNS; entry += 8) {
            EXITSAN_POOL_ACQUIRE(&pool, entry);
            long taken = __atomic_exchange_n(&passed, entry, __ATOMIC_ACQ_REL);
            if (taken)
                EXITSAN_POOL_RELEASE(&pool, taken);
        }
        return first;
    }
    int main(void)
    {
        pthread_t threads[THREADS];
        EXITSAN_POOL_CREATE(&pool, "batons");
        for (long i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, pass_on, (void *)(8 + 8 * TURNS * i));
        for (long i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        EXITSAN_POOL_DESTROY(&pool);
    }
"""


def test_a_crowd_of_threads_keeps_exact_books(exitsan, cc):
    outcome = exitsan.run(cc.c(CROWD))
    assert "an entry" in outcome.only("error", "dangling-pool-entry")["summary"]


RANKS = """
    #include <mpi.h>
    #include <string.h>
    static int word;
    static void listen_for_stop(MPI_Request *request)
    {
        MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, request);
    }
    static void last_barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
    int main(int argc, char **argv)
    {
        int rank;
        MPI_Request request;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        listen_for_stop(&request);
        MPI_Cancel(&request);
        if (rank == 0 || strcmp(argv[1], "request") != 0)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        last_barrier();
        MPI_Finalize();
        if (rank == 1 && strcmp(argv[1], "late") == 0)
            last_barrier();
    }
"""


def run_ranks(exitsan, cc, fault):
    program = cc.c(RANKS, *package_flags("ompi-c"))
    return exitsan.run(*MPIRUN, "-n", 2, program, fault, env={"HWLOC_COMPONENTS": "-gl,-opencl"})


def ranks_of(outcome, finding):
    ranks = {each["rank"] for each in outcome.report["processes"] if each["pid"] in finding["pids"]}
    return sorted(ranks - {None})  # before its exec, a rank is a child of the launcher


def test_a_request_left_on_one_rank_is_that_ranks_finding(exitsan, cc):
    outcome = run_ranks(exitsan, cc, "request")
    finding = outcome.only("error", "dangling-pool-entry")
    assert "listen_for_stop" in functions(finding, "create")
    assert ranks_of(outcome, finding) == [1]


def test_a_call_after_finalize_on_one_rank_is_that_ranks_finding(exitsan, cc):
    outcome = run_ranks(exitsan, cc, "late")
    finding = outcome.only("error", "use-after-destroy")
    assert "last_barrier" in functions(finding, "use")
    assert ranks_of(outcome, finding) == [1]


def test_ranks_that_finish_their_requests_are_left_alone(exitsan, cc):
    run_ranks(exitsan, cc, "none").assert_clean()


def test_fortran_reaches_the_same_books(exitsan, tmp_path):
    source, program = tmp_path / "halo.f90", tmp_path / "halo"
    source.write_text("""
        subroutine post_halo(request)
          include 'mpif.h'
          integer :: request, error
          integer, save :: word
          call MPI_Irecv(word, 1, MPI_INTEGER, 0, 7, MPI_COMM_WORLD, request, error)
        end subroutine
        program halo
          include 'mpif.h'
          integer :: request, error
          call MPI_Init(error)
          call post_halo(request)
          call MPI_Cancel(request, error)
          if (command_argument_count() > 0) call MPI_Wait(request, MPI_STATUS_IGNORE, error)
          call MPI_Finalize(error)
        end program
    """)
    output_of("mpifort", "-g", source, "-o", program)
    finding = exitsan.run(*MPIRUN, "-n", 1, program).only("error", "dangling-pool-entry")
    assert any("post_halo" in name for name in functions(finding, "create"))
    exitsan.run(*MPIRUN, "-n", 1, program, "fixed").assert_clean()
