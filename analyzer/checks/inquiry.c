#include "analyzer/checks/inquiry.h"

#include "analyzer/checks/causes.h"

bool is_exit(uint32_t teardown_kind)
{
    return teardown_kind == TEARDOWN_EXIT || teardown_kind == TEARDOWN_QUICK_EXIT;
}

void inquiry_init(struct inquiry *inquiry, const struct process *process, struct symbols *symbols)
{
    *inquiry = (struct inquiry){
        .process = process,
        .record = process->record,
        .symbols = symbols,
        .effort = g_new0(struct effort, 1),
        .causes = g_ptr_array_new_with_free_func((GDestroyNotify)cause_free),
        .scratch = g_ptr_array_new_with_free_func(g_free),
        .frames = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .modules = g_hash_table_new(NULL, NULL),
    };
    FOR_EACH_OWN(struct record_teardown, teardown, inquiry, RECORD_TEARDOWN)
    if (is_exit(teardown->kind) && (!inquiry->exit || teardown->began_at < inquiry->exit->began_at))
        inquiry->exit = teardown;
}

void inquiry_deinit(struct inquiry *inquiry)
{
    lookups_deinit(&inquiry->effort->lookups);
    g_free(inquiry->effort);
    g_ptr_array_unref(inquiry->causes);
    g_ptr_array_unref(inquiry->scratch);
    g_hash_table_unref(inquiry->frames);
    g_hash_table_unref(inquiry->modules);
    g_clear_pointer(&inquiry->statics, g_hash_table_unref);
}

const GPtrArray *inquiry_find(const struct inquiry *inquiry, enum lookup lookup, uint64_t key)
{
    const GPtrArray *found = lookups_find(&inquiry->effort->lookups, inquiry->record, lookup, key);
    inquiry_spend(inquiry, found ? found->len : 0);
    return found;
}

const char *say(struct inquiry *inquiry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(inquiry->scratch, text);
    return text;
}

void *inquiry_allocate(struct inquiry *inquiry, size_t size)
{
    void *memory = g_malloc0(size);
    g_ptr_array_add(inquiry->scratch, memory);
    return memory;
}

bool inquiry_wants_notes(const struct inquiry *inquiry)
{
    FOR_EACH (const struct cause, cause, inquiry->causes)
        if (cause->finding->severity == SEVERITY_ERROR)
            return true;
    return inquiry->with_notes;
}
