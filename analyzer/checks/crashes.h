/* A crash, from a record, a core file or a wait status, and the search for its cause. */
#ifndef EXITSAN_CRASHES_H
#define EXITSAN_CRASHES_H

#include "analyzer/checks/positions.h"
#include "analyzer/checks/teardowns.h"

struct crash {
    const struct record_crash *entry; /* null if only a core file or the supervisor saw it */
    struct record_actor actor;
    record_time at;
    int signal, code;
    uint64_t address;
    uint32_t flags; /* enum crash_flag */
    const char *message, *exception_type, *exception_text;
    const GPtrArray *frames;
    GPtrArray *others; /* struct position */
    struct seen_teardown teardown;
};

bool crash_is_near_null(const struct crash *crash);
/* One of the causes so far or a new one; null if no broken lifetime explains the crash. */
struct cause *crash_find_cause(struct inquiry *inquiry, const struct crash *crash);
/* The faulting instruction itself is one of its late uses. */
bool cause_tells_of_crash(const struct cause *cause, const struct crash *crash);

#endif
