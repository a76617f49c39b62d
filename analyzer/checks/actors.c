#include "analyzer/checks/actors.h"

#include <string.h>

const char *const lock_names[LOCK_KINDS] = {
    [LOCK_NONE] = "lock",           [LOCK_MUTEX] = "mutex",
    [LOCK_RWLOCK] = "rwlock",       [LOCK_CONDVAR] = "condition variable",
    [LOCK_SEMAPHORE] = "semaphore", [LOCK_SPIN] = "spin lock",
    [LOCK_BARRIER] = "barrier",
};

const struct record_handler *handler_of(const struct inquiry *inquiry,
                                        const struct record_actor *actor)
{
    return record_get(inquiry->record, actor->handler, RECORD_HANDLER);
}

const struct symbol *handler_object(struct inquiry *inquiry, const struct record_handler *handler)
{
    struct address object = record_address(inquiry->record, handler->object);
    const struct symbol *symbol = object.module ? symbols_find(inquiry->symbols, object) : NULL;
    return symbol && symbol->offset == object.offset ? symbol : NULL;
}

static const struct frame *handler_frame(struct inquiry *inquiry,
                                         const struct record_handler *handler)
{
    return frames_subject(frames_of_function(inquiry, handler->function));
}

const char *handler_name(struct inquiry *inquiry, const struct record_handler *handler)
{
    const struct frame *frame = handler_frame(inquiry, handler);
    const struct symbol *object = handler_object(inquiry, handler);
    if (object && (!frame || frame->origin == ORIGIN_RUNTIME || !frame->function))
        return say(inquiry, "the destructor of %s", object->name);
    return either(frame_name(inquiry, frame), "an exit handler");
}

const char *handler_identity(struct inquiry *inquiry, const struct record_handler *handler)
{
    const struct symbol *object = handler_object(inquiry, handler);
    const struct frame *frame = object ? NULL : handler_frame(inquiry, handler);
    if (frame && frame->function && frame->origin != ORIGIN_RUNTIME)
        return frame->function;
    /* Compilers name an array's destructor as they please, and two files may each have a `logger`.
     */
    const GPtrArray *registration = frames_of(inquiry, handler->registered);
    if (!object)
        return stable_subject_of(registration);
    const struct variable *variable = symbols_describe_variable(
        inquiry->symbols, record_address(inquiry->record, handler->object));
    bool is_private =
        g_str_has_prefix(object->mangled, "_ZL") || strstr(object->mangled, "_GLOBAL__N");
    return say(inquiry, "%s %s", object->name,
               is_private && variable ? either(variable->type, "") : "");
}

const char *thread_label(struct inquiry *inquiry, const struct record_actor *actor)
{
    if (actor->number == 1)
        return "the main thread";
    if (actor->number)
        return say(inquiry, "thread %u", actor->number);
    return actor->tid ? say(inquiry, "the thread with tid %d", actor->tid) : "a thread";
}

const char *teardown_clause(const struct record_actor *actor)
{
    switch (actor->teardown) {
    case TEARDOWN_EXIT:
        return ", during exit";
    case TEARDOWN_QUICK_EXIT:
        return ", during quick_exit";
    case TEARDOWN_DLCLOSE:
        return ", during dlclose";
    case TEARDOWN_FINALIZE:
    case TEARDOWN_NAMED:
        return ", during a teardown";
    default:
        return "";
    }
}

const char *starter_of(struct inquiry *inquiry, const struct record_actor *actor)
{
    return subject_of(inquiry, frames_of(inquiry, actor->started));
}

const char *user_name(struct inquiry *inquiry, const struct record_actor *actor,
                      const GPtrArray *frames)
{
    const struct record_handler *handler = handler_of(inquiry, actor);
    if (!handler)
        return either(subject_of(inquiry, frames), thread_label(inquiry, actor));
    /* A smart pointer's destructor says less than the one that it runs. */
    const struct frame *entry = handler_frame(inquiry, handler);
    const struct frame *outermost = NULL;
    FOR_EACH (const struct frame, frame, frames) {
        if (frame->origin == ORIGIN_PROGRAM && frame->function)
            outermost = frame;
        if (entry && entry->origin == ORIGIN_RUNTIME && outermost && !frame->inlined &&
            g_strcmp0(frame->function, entry->function) == 0)
            return outermost->function;
    }
    return handler_name(inquiry, handler);
}

const char *user_identity(struct inquiry *inquiry, const struct record_actor *actor,
                          const GPtrArray *frames)
{
    const struct record_handler *handler = handler_of(inquiry, actor);
    if (handler)
        return handler_identity(inquiry, handler);
    return stable_subject_of(actor->started ? frames_of(inquiry, actor->started) : frames);
}

const struct record_thread *thread_by_tid(const struct inquiry *inquiry, int tid)
{
    const struct record_thread *found = NULL;
    FOR_EACH (const struct record_thread, thread,
              inquiry_find(inquiry, THREADS_BY_TID, (uint32_t)tid))
        if (tid && thread->actor.tid == tid && (!found || thread->started_at > found->started_at))
            found = thread;
    return found;
}

const char *capitalised(struct inquiry *inquiry, const char *text)
{
    return say(inquiry, "%c%s", g_ascii_toupper(text[0]), text + (text[0] != '\0'));
}
