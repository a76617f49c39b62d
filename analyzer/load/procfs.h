/* What /proc says of a live process or thread. Nothing here stops, wakes or unwinds it. */
#ifndef EXITSAN_PROCFS_H
#define EXITSAN_PROCFS_H

#include "analyzer/load/blocked_call.h"

#include <glib.h>

/* A file of /proc/TID, such as "maps"; or null. The caller frees it. `size` may be null. */
char *procfs_read(int tid, const char *name, size_t *size);

/* A thread through which the process's memory and descriptors show: once the main thread has
 * ended, they no longer do under its id. */
int procfs_living_thread(int pid);

/* The tids (int) of a process, the main thread first; empty if it is gone. */
GArray *procfs_threads(int pid);

struct thread_status {
    char state; /* R, S, D, T, t or Z, as in proc(5) */
    char name[16];
    uint64_t cpu_ticks; /* user and system, in units of _SC_CLK_TCK */
    /* False while it runs, and where the kernel refuses to tell: `wait.stance` is then
     * STANCE_RUNNING or STANCE_UNKNOWN. */
    bool has_call;
    struct blocked_call call;
    struct wait wait;
};
/* False if the thread is gone. */
bool procfs_thread_status(int pid, int tid, struct thread_status *status);

/* The raw call alone, which is quicker. False while the thread runs. */
bool procfs_blocked_call(int pid, int tid, struct blocked_call *call);

struct thread_counters {
    uint64_t cpu_ns, waits, bytes, transfers;
};

/* What cannot be read is 0. */
struct thread_counters procfs_thread_counters(int pid, int tid, const struct thread_status *status);

/* A descriptor for the process's memory, or -1 with errno set. */
int procfs_open_memory(int tid);
/* For a single read. */
bool procfs_read_memory(int tid, uint64_t address, void *bytes, size_t size);

/* The numbers (int) of its descriptors; empty if they cannot be read. */
GArray *procfs_descriptors(int pid);

/* What a descriptor is open on, as "pipe:[1234]"; or null. The caller frees it. */
char *procfs_descriptor(int pid, int number);

/* struct eventfd_state; null if the descriptors cannot be read. */
GArray *procfs_eventfds(int pid);

/* Both are 0 if it is gone. */
int procfs_parent(int pid);
int procfs_process_of(int tid);
/* The pids (int) of all live descendants, parents first. */
GArray *procfs_descendants(int pid);

#endif
