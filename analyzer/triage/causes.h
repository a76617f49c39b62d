/* The distinct causes seen so far, each with the most telling of its findings.
 *
 * A fingerprint is counted apart in each list, so that the runs in which a thread was merely alive,
 * or in which a line suppressed it, do not add to the rate of its bug. */
#ifndef EXITSAN_CAUSES_H
#define EXITSAN_CAUSES_H

#include "reports/report.h"

enum cause_list { CAUSES_PROBLEMS, CAUSES_NOTES, CAUSES_SUPPRESSED, CAUSE_LIST_COUNT };
extern const char *const cause_list_names[CAUSE_LIST_COUNT];

struct cause {
    struct finding *finding; /* its `runs` is the cause's */
    enum cause_list list;
    unsigned last_run; /* the number of the last run that was counted for it */
    GHashTable *tests; /* the strings of the finding's `tests` */
};

struct causes {
    GPtrArray *all; /* struct cause, as first seen */
    GHashTable *by_fingerprint[CAUSE_LIST_COUNT];
};

void causes_init(struct causes *causes);
void causes_deinit(struct causes *causes);

enum cause_list cause_list_of(const struct finding *finding);

/* Takes `finding`, and merges all of it but its `runs` into its cause. */
struct cause *causes_add(struct causes *causes, struct finding *finding);

/* Whether an error or a warning with that fingerprint was seen, suppressed or not. */
bool causes_include(const struct causes *causes, const char *fingerprint);

/* Moves the findings to the report's `findings` and `suppressed`. */
void causes_hand_over(struct causes *causes, struct report *report);

#endif
