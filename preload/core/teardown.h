/* Teardowns: the stretches of a thread's life in which things die. Exit is one that never ends. */
#ifndef EXITSAN_TEARDOWN_H
#define EXITSAN_TEARDOWN_H

#include "preload/platform/platform.h"

/* Non-zero while any teardown is under way or any freed block is held back. Outside that, a wrapper
 * needs to look at nothing else. */
extern INTERNAL uint32_t teardown_watch;

static inline bool teardown_is_exit(uint32_t kind)
{
    return kind == TEARDOWN_EXIT || kind == TEARDOWN_QUICK_EXIT;
}

void teardown_start(void);
void teardown_after_fork(void);
bool teardown_is_under_way(void);

/* Null if it cannot be recorded. `name` may be null. */
struct record_teardown *teardown_begin(enum teardown_kind kind, const char *name, record_ref stack);
/* Also ends any that were begun inside it and abandoned. Accepts null. */
void teardown_end(struct record_teardown *teardown);
/* The call failed with EINTR. If the thread begins it again, that is the same teardown. */
void teardown_interrupt(struct record_teardown *teardown);

/* exit or quick_exit was called. */
void teardown_exit_called(enum teardown_kind kind, int status, uintptr_t caller);
/* Its frame has gone, so it is put on top of exit's stack. */
void teardown_main_returned(uintptr_t main, int status, uintptr_t caller);
/* An exit handler is about to run, so exit has begun even if no wrapper saw it. A `caller` of 0 is
 * the preload's own handler, which is no reason to make a record. */
void teardown_exit_noticed(enum teardown_kind kind, uintptr_t caller);
/* Nothing more will run but the flushing of stdio. */
void teardown_process_ends(int status, uintptr_t caller);
bool teardown_exit_has_begun(void);
bool teardown_exit_is_own(void);
/* What the calling thread last gave to exit, for a libc that does not tell its handlers. */
int teardown_exit_status(void);

#endif
