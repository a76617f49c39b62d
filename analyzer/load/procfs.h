/* What /proc says of a live thread. Nothing here stops, wakes or unwinds it. */
#ifndef EXITSAN_PROCFS_H
#define EXITSAN_PROCFS_H

#include "analyzer/load/blocked_call.h"

#include <glib.h>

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

/* What a descriptor is open on, as "pipe:[1234]"; or null. The caller frees it. */
char *procfs_descriptor(int pid, int number);

/* struct eventfd_state; null if the descriptors cannot be read. */
GArray *procfs_eventfds(int pid);

#endif
