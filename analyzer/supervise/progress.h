/* The rule that tells a slow teardown from one that hangs. A wrong verdict kills a healthy program,
 * so whatever cannot be seen counts as progress. docs/hangs.md states the rule. */
#ifndef EXITSAN_PROGRESS_H
#define EXITSAN_PROGRESS_H

#include "analyzer/load/record.h"
#include "analyzer/supervise/roster.h"

/* Of several reasons, the greatest counts. */
enum pace {
    PACE_NO_TEARDOWN,
    PACE_STALLED,
    PACE_EXCUSED, /* no progress, but a known deadline may yet bring some */
    PACE_STOPPED, /* by job control or a debugger */
    PACE_MOVING,
};

/* One look at one process. */
struct look {
    struct member *member;
    const struct record *record; /* may be null */
    const GPtrArray *members;
    const struct watcher_settings *settings;
    struct activity *activity;
    GPtrArray *threads;     /* struct thread_activity */
    GHashTable *finalizing; /* tid -> struct record_teardown: the library call that it is in */
};

/* What the process's teardowns have done since the last look. */
enum pace progress_judge(struct member *member, const struct record *record,
                         const GPtrArray *members, const struct watcher_settings *settings);

static inline enum pace best_pace(enum pace one, enum pace other)
{
    return one > other ? one : other;
}

#endif
