/* Names for who did something: a thread, an exit handler, a teardown. */
#ifndef EXITSAN_ACTORS_H
#define EXITSAN_ACTORS_H

#include "analyzer/checks/frames.h"

const struct record_handler *handler_of(const struct inquiry *inquiry,
                                        const struct record_actor *actor);
/* The symbol of the static object that it destroys, or null. */
const struct symbol *handler_object(struct inquiry *inquiry, const struct record_handler *handler);
const char *handler_name(struct inquiry *inquiry, const struct record_handler *handler);
/* For a fingerprint: the object, or else the function. */
const char *handler_identity(struct inquiry *inquiry, const struct record_handler *handler);

/* "the main thread", "thread 3". */
const char *thread_label(struct inquiry *inquiry, const struct record_actor *actor);
/* ", during exit", or "". */
const char *teardown_clause(const struct record_actor *actor);
/* The function that started the thread, or null. */
const char *starter_of(struct inquiry *inquiry, const struct record_actor *actor);

/* The subject of a summary: the handler, or else the program's innermost function. */
const char *user_name(struct inquiry *inquiry, const struct record_actor *actor,
                      const GPtrArray *frames);
/* For a fingerprint: the exit handler, or the place where the thread was started, or else the
 * program's innermost function. */
const char *user_identity(struct inquiry *inquiry, const struct record_actor *actor,
                          const GPtrArray *frames);

/* Inherited ones too; null if its entry has been reused. */
const struct record_thread *thread_by_tid(const struct inquiry *inquiry, int tid);

const char *capitalised(struct inquiry *inquiry, const char *text);
extern const char *const lock_names[LOCK_KINDS];

#endif
