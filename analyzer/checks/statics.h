/* Decides whether an address lay in a static object whose destructor had run. */
#ifndef EXITSAN_STATICS_H
#define EXITSAN_STATICS_H

#include "analyzer/checks/graves.h"

enum death {
    ONCE_RETURNED,
    ONCE_ENTERED, /* for a use that no destructor could be waiting for, such as a crash */
};

bool find_dead_static(struct inquiry *inquiry, record_place place, record_time at, enum death death,
                      struct dead_thing *thing);

/* struct record_handler: the destructors of the object that starts there, as they ran. May be null.
 */
GPtrArray *handlers_at(struct inquiry *inquiry, record_place place);
bool had_ended(const struct record_handler *handler, record_time at, enum death death);
/* The destructor of the array that holds `place`, if it had run. */
const struct record_handler *array_destructor_of(struct inquiry *inquiry, record_place place,
                                                 record_time at, enum death death);

/* A "phoenix" builds itself again in place, which a std::mutex does not show, and registers a
 * second end from the function that registered the first. */
bool static_was_rebuilt(struct inquiry *inquiry, const struct record_handler *first,
                        record_time at);

/* "That is a static of 64 bytes in libx.so." */
const char *describe_static(struct inquiry *inquiry, const struct dead_thing *thing,
                            record_place place);

#endif
