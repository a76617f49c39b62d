#include "analyzer/checks/frames.h"

#include "analyzer/symbols/names.h"
#include "analyzer/symbols/origin.h"

#include <fnmatch.h>
#include <string.h>

#define MACRO_HELPER "exitsan_notify_" /* from <exitsan.h>, and always inlined */

/* The frames of one stack, as it is walked outwards. */
struct naming {
    struct inquiry *inquiry;
    GPtrArray *frames;
    record_place handler;
    const char *callee; /* the function of the last real frame; null after one of exitsan's */
    bool after_script;
    bool at_entry; /* the first frame is a function's first instruction */
};

static GPtrArray *new_frames(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
}

static const struct frame *last_frame(const GPtrArray *frames)
{
    return frames->len ? frames->pdata[frames->len - 1] : NULL;
}

static void describe(struct inquiry *inquiry, struct address address, GPtrArray *frames)
{
    if (address.module && !g_hash_table_contains(inquiry->modules, address.module))
        g_hash_table_insert(inquiry->modules, (void *)address.module, NULL);
    symbols_describe_code(inquiry->symbols, address, frames);
}

/* What was inlined at a function's first instruction has nothing to do with this stack. */
static void add_function(struct inquiry *inquiry, struct address entry, GPtrArray *frames)
{
    guint first = frames->len;
    describe(inquiry, entry, frames);
    g_ptr_array_remove_range(frames, first, frames->len - first - 1);
}

static void add_unless_present(struct naming *naming, struct address entry)
{
    const struct frame *inner = last_frame(naming->frames);
    add_function(naming->inquiry, entry, naming->frames);
    const struct frame *added = last_frame(naming->frames);
    bool unnamed_twice = inner && !inner->function && g_strcmp0(inner->module, added->module) == 0;
    if (inner &&
        (unnamed_twice || (added->function && g_strcmp0(inner->function, added->function) == 0)))
        g_ptr_array_remove_index(naming->frames, naming->frames->len - 1);
}

static bool add_jumps_from(struct naming *naming, struct address function)
{
    uint64_t jumps[MOST_TAIL_CALLS];
    size_t count =
        symbols_find_tail_calls(naming->inquiry->symbols, function, naming->callee, jumps);
    for (size_t i = count; i-- > 0;)
        describe(naming->inquiry, (struct address){function.module, jumps[i]}, naming->frames);
    return count;
}

/* A library's function that ends in a jump, say to pthread_mutex_destroy, leaves no frame either.
 */
static void restore_import(struct naming *naming, const char *import)
{
    struct inquiry *inquiry = naming->inquiry;
    g_autofree char *name = name_from_symbol(import, NAME_OF_CODE);
    if (!inquiry->record || g_strcmp0(name, naming->callee) == 0 ||
        g_str_has_prefix(name, "operator ") ||
        origin_of_code(ORIGIN_PROGRAM, name, NULL) == ORIGIN_RUNTIME)
        return;
    FOR_EACH (const void, entry, record_all(inquiry->record, RECORD_MODULE)) {
        const struct module *module =
            record_module(inquiry->record, record_ref_of(inquiry->record, entry));
        const struct symbol *symbol =
            module ? symbols_find_named(inquiry->symbols, module, import) : NULL;
        if (!symbol)
            continue;
        if (origin_of_module(module) == ORIGIN_PROGRAM)
            add_jumps_from(naming, (struct address){module, symbol->offset});
        return;
    }
    /* A record lists only the modules that some address lies in. */
    struct frame *frame = frame_new();
    frame->function = g_steal_pointer(&name);
    frame->origin = ORIGIN_LIBRARY;
    g_ptr_array_add(naming->frames, frame);
}

/* A direct call of one function, with another's frame above it, means that the first jumped. */
static void restore_tail_call(struct naming *naming, struct address call)
{
    uint64_t called = symbols_find_callee(naming->inquiry->symbols, call);
    const char *import = called ? NULL : symbols_find_import(naming->inquiry->symbols, call);
    if (import)
        restore_import(naming, import);
    if (import || add_jumps_from(naming, (struct address){call.module, called}))
        return;
    /* It jumped through a pointer, so only the function is known. */
    struct address callee = {call.module, 0};
    struct address after = {call.module, call.offset + 1};
    if (!call.module ||
        symbols_follows_call(naming->inquiry->symbols, after, &callee.offset) != ANSWER_YES)
        return;
    const struct symbol *symbol =
        callee.offset ? symbols_find(naming->inquiry->symbols, callee) : NULL;
    if (symbol && symbol->offset == callee.offset && g_strcmp0(symbol->name, naming->callee) != 0)
        add_unless_present(naming, callee);
}

static void add_address(struct naming *naming, struct address address, guint index)
{
    struct inquiry *inquiry = naming->inquiry;
    if (address.module && address.module->is_exitsan) {
        struct address call = {0};
        if (inquiry->record)
            call = record_address(inquiry->record, record_header(inquiry->record)->handler_call);
        if (naming->handler && call.module && address.offset == call.offset) {
            struct address handler = record_address(inquiry->record, naming->handler);
            if (!handler.module || origin_of_module(handler.module) != ORIGIN_PROGRAM ||
                !add_jumps_from(naming, handler))
                add_unless_present(naming, handler);
            naming->handler = 0;
        }
        /* A hooked function is on top of its stack, and is a library's wherever that was built. */
        FOR_EACH (struct frame, frame, index == 1 ? naming->frames : NULL)
            if (g_strcmp0(frame->function, "main") != 0 && naming->at_entry)
                frame->origin = MAX(frame->origin, ORIGIN_LIBRARY);
        naming->callee = NULL;
        return;
    }
    g_autoptr(GPtrArray) named = new_frames();
    const struct symbol *symbol =
        index || !address.module ? NULL : symbols_find(inquiry->symbols, address);
    naming->at_entry = symbol && symbol->offset == address.offset;
    if (naming->at_entry)
        add_function(inquiry, address, named);
    else
        describe(inquiry, address, named);
    if (named->len > 1 && g_strcmp0(((struct frame *)named->pdata[0])->function, MACRO_HELPER) == 0)
        g_ptr_array_remove_index(named, 0);
    if (index && !naming->after_script && frames_subject(named)->origin == ORIGIN_PROGRAM)
        restore_tail_call(naming, address);
    g_ptr_array_extend_and_steal(naming->frames, g_steal_pointer(&named));
    naming->callee = last_frame(naming->frames)->function;
    naming->after_script = false;
}

static void add_script_frame(struct naming *naming, const struct record_script_frame *script)
{
    const struct record *record = naming->inquiry->record;
    symbols_describe_script(naming->inquiry->symbols, record_string(record, script->function),
                            record_string(record, script->file), script->line, naming->frames);
    naming->after_script = true;
}

static const struct record_script_frame *script_frame_at(const struct record *record,
                                                         record_place place)
{
    if ((place & (PLACE_IN_MODULE | PLACE_IN_SCRIPT)) != PLACE_IN_SCRIPT)
        return NULL;
    return record_get(record, (record_ref)place, RECORD_SCRIPT_FRAME);
}

static const GPtrArray *keep(struct inquiry *inquiry, void *key, GPtrArray *frames)
{
    g_hash_table_insert(inquiry->frames, key, frames);
    return frames;
}

const GPtrArray *frames_of(struct inquiry *inquiry, record_ref ref)
{
    const GPtrArray *known = g_hash_table_lookup(inquiry->frames, GUINT_TO_POINTER(ref));
    if (known)
        return known;
    const struct record_stack *stack = record_get(inquiry->record, ref, RECORD_STACK);
    struct naming naming = {
        .inquiry = inquiry, .frames = new_frames(), .handler = stack ? stack->handler : 0};
    for (uint32_t i = 0; stack && i < stack->depth; i++) {
        const struct record_script_frame *script =
            script_frame_at(inquiry->record, stack->frames[i]);
        if (script)
            add_script_frame(&naming, script);
        else
            add_address(&naming, record_address(inquiry->record, stack->frames[i]), i);
    }
    return keep(inquiry, GUINT_TO_POINTER(ref), naming.frames);
}

const GPtrArray *frames_of_trace(struct inquiry *inquiry, const GArray *trace, record_place handler)
{
    struct naming naming = {.inquiry = inquiry, .frames = new_frames(), .handler = handler};
    for (guint i = 0; i < trace->len; i++)
        add_address(&naming, g_array_index(trace, struct address, i), i);
    return keep(inquiry, naming.frames, naming.frames);
}

const GPtrArray *frames_of_function(struct inquiry *inquiry, record_place function)
{
    GPtrArray *frames = new_frames();
    if (function)
        add_function(inquiry, record_address(inquiry->record, function), frames);
    return keep(inquiry, frames, frames);
}

GPtrArray *frames_copy(const GPtrArray *frames)
{
    GPtrArray *copies = new_frames();
    FOR_EACH (const struct frame, frame, frames) {
        struct frame *copy = frame_new();
        *copy = *frame;
        copy->function = g_strdup(frame->function);
        copy->file = g_strdup(frame->file);
        copy->module = g_strdup(frame->module);
        copy->source = g_strdup(frame->source);
        g_ptr_array_add(copies, copy);
    }
    return copies;
}

const struct frame *frames_find(const GPtrArray *frames, const char *patterns)
{
    g_auto(GStrv) alternatives = g_strsplit(patterns, "|", -1);
    FOR_EACH (const struct frame, frame, frames)
        for (char **pattern = alternatives; frame->function && *pattern; pattern++)
            if (fnmatch(*pattern, frame->function, 0) == 0)
                return frame;
    return NULL;
}

bool frames_lie_within(const GPtrArray *frames, const GPtrArray *call)
{
    if (!call->len || frames->len < call->len)
        return false;
    for (guint i = 0; i < call->len; i++) {
        const struct frame *own = frames->pdata[frames->len - call->len + i];
        const struct frame *other = call->pdata[i];
        if (g_strcmp0(own->function, other->function) != 0 ||
            (!own->function && own->offset != other->offset))
            return false;
    }
    return true;
}

bool stack_has_script(const struct inquiry *inquiry, record_ref ref)
{
    const struct record_stack *stack = record_get(inquiry->record, ref, RECORD_STACK);
    for (uint32_t i = 0; stack && i < stack->depth; i++)
        if (script_frame_at(inquiry->record, stack->frames[i]))
            return true;
    return false;
}

const char *frame_name(struct inquiry *inquiry, const struct frame *frame)
{
    if (!frame || frame->function)
        return frame ? frame->function : NULL;
    return say(inquiry, "%s+0x%" G_GINT64_MODIFIER "x", either(frame->module, "code at "),
               frame->offset);
}

/* The innermost script frames are a binding's own, so its user's lie in the next folder. */
static const struct frame *caller_of_binding(const GPtrArray *frames)
{
    g_autofree char *binding = NULL;
    FOR_EACH (const struct frame, frame, frames) {
        if (frame->has_offset || !frame->file || !frame->function)
            continue;
        g_autofree char *folder = g_path_get_dirname(frame->file);
        if (!binding)
            binding = g_steal_pointer(&folder);
        else if (strcmp(folder, binding) != 0)
            return frame;
    }
    return NULL;
}

static const struct frame *named_subject(const GPtrArray *frames)
{
    const struct frame *subject = frames_subject(frames);
    if (!subject)
        return NULL;
    /* Where the program is itself installed, all its frames look like a library's. */
    if (subject->origin != ORIGIN_PROGRAM && caller_of_binding(frames))
        return caller_of_binding(frames);
    /* In a stripped library, the exported function that was called says more than an offset. */
    FOR_EACH (const struct frame, frame, frames)
        if (!subject->function && frame->function && frame->origin == subject->origin)
            return frame;
    return subject;
}

const char *subject_of(struct inquiry *inquiry, const GPtrArray *frames)
{
    return frame_name(inquiry, named_subject(frames));
}

const char *stable_subject_of(const GPtrArray *frames)
{
    const struct frame *subject = named_subject(frames);
    return subject ? either(subject->function, either(subject->module, "")) : "";
}

const char *module_name(struct inquiry *inquiry, const struct module *module)
{
    if (!module)
        return "an unknown module";
    const char *slash = strrchr(module->path, '/');
    return say(inquiry, "%s", slash ? slash + 1 : module->path);
}
