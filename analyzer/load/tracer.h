/* Stops threads with ptrace for as long as it takes to unwind them. */
#ifndef EXITSAN_TRACER_H
#define EXITSAN_TRACER_H

#include "analyzer/load/address_space.h"

/* Gives a trace to each of `threads` (struct standing) that can be stopped, which is none where
 * ptrace is denied. It collects no wait status, and returns within about a second. */
void tracer_unwind(const struct address_space *space, GPtrArray *threads);

#endif
