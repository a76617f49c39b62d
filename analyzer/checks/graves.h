/* A dead thing, whichever way it died, and how a finding tells of its death. */
#ifndef EXITSAN_CHECKS_GRAVES_H
#define EXITSAN_CHECKS_GRAVES_H

#include "analyzer/checks/causes.h"

struct dead_thing {
    enum grave_kind kind;
    const struct record_grave *grave;     /* null for a static */
    const struct record_handler *handler; /* the one that ended it, or null */
    const struct symbol *symbol;          /* a static's own, or that of the static around a lock */
    const struct module *module;          /* that holds the symbol, or that was unloaded */
    enum severity most;                   /* how sure it is that the thing was dead */
    const char *doubt;                    /* a sentence, where that is less than an error */
};

struct dead_thing dead_thing_of(struct inquiry *inquiry, const struct record_grave *grave,
                                record_place touched);

/* For a fingerprint. All that one exit handler ends counts as one. */
const char *dead_identity(struct inquiry *inquiry, const struct dead_thing *thing);
/* "Registry::instance()::registry", "a freed block". */
const char *dead_name(struct inquiry *inquiry, const struct dead_thing *thing);
/* "a mutex inside X after its destructor ran". `lock` is LOCK_NONE for any other use. */
const char *dead_phrase(struct inquiry *inquiry, const struct dead_thing *thing,
                        enum lock_kind lock, record_place touched);

/* Adds its `destroy` and `create` stacks, and the order of construction where that is the cause. */
void dead_tell(struct inquiry *inquiry, struct cause *cause, const struct dead_thing *thing,
               const struct record_actor *user);
/* A fix that fits how it died and who used it. */
const char *dead_hint(struct inquiry *inquiry, const struct dead_thing *thing,
                      const struct record_actor *user, const char *user_name);

#endif
