/* What the check of crashes needs from the check of threads. */
#ifndef EXITSAN_CHECKS_THREADS_H
#define EXITSAN_CHECKS_THREADS_H

#include "analyzer/checks/causes.h"

/* The cause, if the thread had used a lock in a static whose destructor had begun by then. */
struct cause *blame_dead_static(struct inquiry *inquiry, const struct record_thread *thread,
                                record_time at);

/* The cause, if one of `others` was at work in the object of a destructor that is still running. */
struct cause *blame_meddler(struct inquiry *inquiry, const struct record_handler *destructor,
                            const GPtrArray *others, record_time at);

/* A cause for a thread that was never joined, with its `create` stack. */
struct cause *blame_unjoined(struct inquiry *inquiry, const struct record_actor *actor,
                             enum severity severity);

#endif
