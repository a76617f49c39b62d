/* Times how long one process's teardown has gone without progress. */
#ifndef EXITSAN_STALL_H
#define EXITSAN_STALL_H

#include "analyzer/supervise/activity.h"
#include "analyzer/symbols/symbols.h"

struct member;

struct watcher_settings {
    const char *folder;
    double hang_timeout; /* 0 is never */
    struct symbols *symbols;
    GHashTable *outside; /* descriptors_inherited */
};

/* Zero is a fresh one. */
struct stall {
    struct activity *activity;
    double looked_at, next_look_at;
    bool under_way;
    double began_at;   /* when the teardown was first seen */
    bool stalled;      /* at the last look, nothing moved and nothing excused that */
    bool moved;        /* at the last look, the process itself went on */
    double since;      /* the last progress */
    double excused_at; /* when it last waited for a known deadline */
    uint64_t progress; /* the header's */
    uint64_t tries;    /* of all finalize calls that are being retried */
    double tried_at;
    uint64_t rank_calls; /* a digest of the MPI calls that the other ranks have entered */
    double linger_until; /* of a static libzmq; 0 until it is looked up */

    /* For CPython, whose teardown only a stack shows. */
    int python_thread; /* is blocked inside Py_FinalizeEx; or 0 */
    double python_checked_at, python_next_check_at;
};

void stall_deinit(struct stall *stall);

/* `members` (struct member) are all of the run's. */
void stall_update(struct member *member, const GPtrArray *members,
                  const struct watcher_settings *settings);

/* Whether it has been stalled for that long. */
bool stall_exceeds(const struct stall *stall, double seconds);

#endif
