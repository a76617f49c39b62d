#include "analyzer/checks/lookup.h"

#include "reports/finding.h"

#include <string.h>

#define FIELD(type, field) offsetof(struct type, field), sizeof((struct type *)0)->field
static const struct {
    enum record_type type;
    size_t offset, size;
} keys[LOOKUPS] = {
    [THREADS_BY_TID] = {RECORD_THREAD, FIELD(record_thread, actor.tid)},
    [HANDLERS_BY_FUNCTION] = {RECORD_HANDLER, FIELD(record_handler, function)},
    [SETUPS_BY_PLACE] = {RECORD_TOUCH, FIELD(record_touch, place)},
    [STANDINGS_BY_CAUSE] = {RECORD_STANDING, FIELD(record_standing, cause)},
    [CRASHES_BY_STACK] = {RECORD_CRASH, FIELD(record_crash, stack)},
};

static bool is_setup(const struct record_touch *touch)
{
    return touch->action == TOUCH_INIT || touch->action == TOUCH_DESTROY ||
           touch->action == TOUCH_DESTROY_BUSY;
}

static GHashTable *make_table(const struct record *record, enum lookup lookup)
{
    GHashTable *table = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (char, entry, record_all(record, keys[lookup].type)) {
        if (lookup == SETUPS_BY_PLACE && !is_setup((const struct record_touch *)entry))
            continue;
        uint64_t key = 0;
        memcpy(&key, entry + keys[lookup].offset, keys[lookup].size);
        GPtrArray *entries = g_hash_table_lookup(table, GSIZE_TO_POINTER(key));
        if (!entries)
            g_hash_table_insert(table, GSIZE_TO_POINTER(key), entries = g_ptr_array_new());
        g_ptr_array_add(entries, entry);
    }
    return table;
}

void lookups_deinit(struct lookups *lookups)
{
    for (int lookup = 0; lookup < LOOKUPS; lookup++)
        g_clear_pointer(&lookups->tables[lookup], g_hash_table_unref);
}

const GPtrArray *lookups_find(struct lookups *lookups, const struct record *record,
                              enum lookup lookup, uint64_t key)
{
    if (!lookups->tables[lookup])
        lookups->tables[lookup] = make_table(record, lookup);
    return g_hash_table_lookup(lookups->tables[lookup], GSIZE_TO_POINTER(key));
}
