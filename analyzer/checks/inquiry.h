/* What the checks share while they look at one process: its evidence, and the causes so far. */
#ifndef EXITSAN_INQUIRY_H
#define EXITSAN_INQUIRY_H

#include "analyzer/checks/lookup.h"
#include "analyzer/load/process.h"
#include "analyzer/symbols/symbols.h"

/* Walks the entries of one type that are the process's own, not inherited through a fork. */
#define FOR_EACH_OWN(type, item, inquiry, record_type)                        \
    FOR_EACH (const type, item, record_all((inquiry)->record, (record_type))) \
        if (inquiry_spend((inquiry), 1), !item->head.inherited)

/* Joins take time that grows as the product of their sides, so each check may take only so many
 * steps. Its outer loop stops when they are spent, and a blind spot says so. */
enum {
    STEPS_PER_CHECK = 1 << 29,
    STEPS_PER_NAME = 256, /* to look one up, or to match one */
    STEPS_PER_CAUSE = STEPS_PER_CHECK / 4096,
    STEPS_PER_CRASH = STEPS_PER_CHECK / 256,
};

/* What changes even when a check only looks. */
struct effort {
    uint64_t steps;
    struct lookups lookups;
};

struct inquiry {
    const struct process *process;
    const struct record *record; /* may be null */
    struct symbols *symbols;
    bool with_notes;
    struct effort *effort;
    const struct record_teardown *exit; /* the first call of exit, or null */
    GPtrArray *causes;                  /* struct cause */
    GPtrArray *blind_spots;
    GPtrArray *scratch;  /* freed with the inquiry */
    GHashTable *frames;  /* stack ref -> its frames */
    GHashTable *statics; /* see statics.c */
    GHashTable *modules; /* that a finding has named -> whether it hid the size of a static */
};

void inquiry_init(struct inquiry *inquiry, const struct process *process, struct symbols *symbols);
void inquiry_deinit(struct inquiry *inquiry);

static inline void inquiry_spend(const struct inquiry *inquiry, uint64_t steps)
{
    inquiry->effort->steps += steps;
}

static inline bool inquiry_goes_on(const struct inquiry *inquiry)
{
    return inquiry->effort->steps < STEPS_PER_CHECK;
}

/* May be null. It spends a step on each. */
const GPtrArray *inquiry_find(const struct inquiry *inquiry, enum lookup lookup, uint64_t key);

/* Text and memory that last as long as the inquiry. */
const char *say(struct inquiry *inquiry, const char *format, ...) G_GNUC_PRINTF(2, 3);
void *inquiry_allocate(struct inquiry *inquiry, size_t size);

/* `first`, unless it is null. */
static inline const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

/* Notes are wanted, or would be shown beside an error. */
bool inquiry_wants_notes(const struct inquiry *inquiry);
bool is_exit(uint32_t teardown_kind);

/* The checks, in the order in which they run: causes first, then what may follow from them. */
void check_touches(struct inquiry *inquiry);
void check_static_lifetimes(struct inquiry *inquiry);
void check_busy_locks(struct inquiry *inquiry);
void check_ledger(struct inquiry *inquiry);
void check_exits(struct inquiry *inquiry);
void check_predictions(struct inquiry *inquiry);
void check_crashes(struct inquiry *inquiry);
void check_waits(struct inquiry *inquiry);
void check_threads(struct inquiry *inquiry);
void check_unended_owners(struct inquiry *inquiry);
void check_accessors(struct inquiry *inquiry);
void check_blind_spots(struct inquiry *inquiry);

#endif
