/* Where each thread stood, whether the process itself, a supervisor or a core file saw it. */
#ifndef EXITSAN_POSITIONS_H
#define EXITSAN_POSITIONS_H

#include "analyzer/checks/causes.h"

enum { LOCK_SPAN = 64 }; /* a futex of a lock lies within this of its start */

struct position {
    struct record_actor actor;
    const char *name; /* may be null */
    enum stance stance;
    uint64_t futex;
    const struct standing *standing;    /* what only a look from outside shows; may be null */
    const struct record_thread *thread; /* may be null */
    record_ref stack;
    const GPtrArray *frames; /* use position_frames */
};

/* The caller frees each array, of struct position. */

/* Those that the preload wrote for a crash, a touch or an exit. */
GPtrArray *positions_recorded(struct inquiry *inquiry, const void *occasion);
/* Those of the process's snapshot; without one, each live thread as far as it said itself. */
GPtrArray *positions_at_end(struct inquiry *inquiry);

const struct position *positions_find(const GPtrArray *positions, int tid);
const GPtrArray *position_frames(struct inquiry *inquiry, const struct position *position);
/* `thread 2 "heartbeat"`. */
const char *position_label(struct inquiry *inquiry, const struct position *position);
/* "is asleep", "is blocked", "is running". */
const char *position_state(const struct position *position);

/* Adds, as context, where the threads that are not in `told` stand and who started them. The first
 * `prominent` of them are shown without -v. */
void cause_add_bystanders(struct inquiry *inquiry, struct cause *cause, const GPtrArray *positions,
                          const GPtrArray *told, unsigned prominent);

#endif
