/* Causes: findings in the making, with what it takes to tell that a crash, a hang or another
 * finding is the same cause. This is the one merge step. */
#ifndef EXITSAN_CAUSES_H
#define EXITSAN_CAUSES_H

#include "analyzer/checks/actors.h"

/* A crash later than this after a thread's last late use is taken to be something else. */
#define SOON UINT64_C(1000000000)

/* A moment at which a thread touched the dead thing, or was about to. */
struct contact {
    uint32_t thread; /* its number */
    record_ref handler;
    record_ref stack;
    uint64_t address;
    record_time at; /* 0 for one that is only predicted */
};

struct cause {
    struct finding *finding;
    GArray *contacts;   /* struct contact */
    bool only_by_crash; /* nothing but the crash showed it */
    const char *blamed; /* the user in its fingerprint */
    record_ref ended;   /* the stack that made its grave, or 0 */

    /* For the timeline; any may be missing. */
    const char *thing;
    record_time born_at, died_at, used_at;
    const struct record_handler *destroyer, *user;
    struct record_actor actor; /* who used it */
};

/* The fingerprint is made of `dead` and `user`, which must hold no line, offset or thread number.
 * The cause joins the inquiry; one with the same fingerprint is merged with it at the end. */
struct cause *cause_new(struct inquiry *inquiry, enum finding_kind kind, enum severity severity,
                        const char *dead, const char *user);
void cause_free(struct cause *cause);

/* Each argument but `summary` may be null. */
void cause_explain(struct cause *cause, const char *summary, const char *detail, const char *hint);
void cause_add_detail(struct cause *cause, const char *sentence);

/* Adds nothing, and gives a stack that goes nowhere, if there are no frames or the finding has
 * these in that role already. */
struct stack *cause_add_stack(struct cause *cause, enum role role, const char *title,
                              const GPtrArray *frames);
/* Where the thread was started, and the test that started it. */
void cause_add_thread_start(struct inquiry *inquiry, struct cause *cause, enum role role,
                            const struct record_actor *actor);
void cause_add_contact(struct cause *cause, const struct record_actor *actor, record_ref stack,
                       uint64_t address, record_time at);
void cause_set_test(struct inquiry *inquiry, struct cause *cause, record_ref test);

/* `symptom` turns out to follow from `cause`, and is merged into it. */
void cause_subsume(struct cause *cause, struct cause *symptom);

/* The most severe and latest cause with a contact for which `matches` holds, or null. */
struct cause *causes_find(struct inquiry *inquiry,
                          bool (*matches)(const struct cause *, const struct contact *,
                                          const void *),
                          const void *context);
/* The set of the numbers of the threads that an error or a warning involves. The caller frees it.
 */
GHashTable *causes_threads(const struct inquiry *inquiry);

/* Moves the findings out, one for each fingerprint. */
void causes_publish(struct inquiry *inquiry, GPtrArray *findings);

#endif
