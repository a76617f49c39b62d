/* Recognises a teardown from a stack alone, for a process with no record and for those teardowns
 * that the preload cannot see. */
#ifndef EXITSAN_TEARDOWNS_H
#define EXITSAN_TEARDOWNS_H

#include "analyzer/checks/frames.h"

#define ZMQ_TERM_FUNCTIONS "zmq_ctx_term|zmq::ctx_t::terminate"
#define CONDVAR_DESTROY_FUNCTIONS "pthread_cond_destroy|__pthread_cond_destroy*"

struct seen_teardown {
    const char *name;            /* "exit", "Python's finalization"; null if there is none */
    const struct frame *entry;   /* the call that began it */
    const struct frame *handler; /* the handler or destructor that it was running, or null */
};

/* The outermost one. */
struct seen_teardown teardown_in(const GPtrArray *frames);
/* The frames from its entry outwards. */
const GPtrArray *teardown_frames(struct inquiry *inquiry, const GPtrArray *frames,
                                 const struct seen_teardown *teardown);

#endif
