#include "analyzer/checks/graves.h"

#include "analyzer/checks/statics.h"

#include <string.h>

struct dead_thing dead_thing_of(struct inquiry *inquiry, const struct record_grave *grave,
                                record_place touched)
{
    struct dead_thing thing = {.kind = grave->kind, .grave = grave, .most = SEVERITY_ERROR};
    struct address address = record_address(inquiry->record, touched);
    if (grave->kind == GRAVE_UNLOADED) {
        thing.module = record_module(inquiry->record, grave->subject);
        return thing;
    }
    if (grave->kind == GRAVE_LOCK && address.module) {
        thing.module = address.module;
        thing.symbol = symbols_find(inquiry->symbols, address);
    }
    if (grave->kind != GRAVE_GUARD)
        thing.handler = handler_of(inquiry, &grave->actor);
    /* A mark holds only a stack, which names the handler's function; that may have run for many
     * objects. */
    const struct record_stack *stack = record_get(inquiry->record, grave->ended, RECORD_STACK);
    if (grave->kind != GRAVE_LOCK || !stack || !stack->handler)
        return thing;
    const GPtrArray *all = lookups_find(&inquiry->effort->lookups, inquiry->record,
                                        HANDLERS_BY_FUNCTION, stack->handler);
    thing.handler = all && all->len == 1 ? all->pdata[0] : NULL;
    const GPtrArray *of_object =
        thing.symbol ? handlers_at(inquiry, touched - (address.offset - thing.symbol->offset))
                     : NULL;
    FOR_EACH (const struct record_handler, handler, of_object) {
        inquiry_spend(inquiry, 1);
        if (handler->function == stack->handler) {
            thing.handler = handler;
            break;
        }
    }
    return thing;
}

static const GPtrArray *end_frames(struct inquiry *inquiry, const struct dead_thing *thing)
{
    if (thing->grave)
        return frames_of(inquiry, thing->grave->ended);
    return frames_of_function(inquiry, thing->handler ? thing->handler->function : 0);
}

static const char *ender_name(struct inquiry *inquiry, const struct dead_thing *thing)
{
    struct record_actor ender = {.handler = record_ref_of(inquiry->record, thing->handler)};
    return user_name(inquiry, &ender, end_frames(inquiry, thing));
}

const char *dead_identity(struct inquiry *inquiry, const struct dead_thing *thing)
{
    if (thing->kind == GRAVE_UNLOADED)
        return module_name(inquiry, thing->module);
    if (thing->symbol && thing->handler && !thing->handler->object && thing->kind == GRAVE_STATIC)
        return thing->symbol->name;
    if (thing->handler)
        return handler_identity(inquiry, thing->handler);
    return thing->symbol ? thing->symbol->name : stable_subject_of(end_frames(inquiry, thing));
}

static const char *class_of(struct inquiry *inquiry, const char *destructor)
{
    const char *tilde = g_strrstr(destructor, "::~");
    return tilde ? say(inquiry, "%s", tilde + strlen("::~")) : NULL;
}

/* The static that a handler destroys, by its symbol, its class or its place. */
static const char *object_name(struct inquiry *inquiry, const struct record_handler *handler)
{
    const struct symbol *symbol = handler_object(inquiry, handler);
    const char *class = class_of(inquiry, handler_name(inquiry, handler));
    struct address object = record_address(inquiry->record, handler->object);
    if (symbol || class)
        return symbol ? symbol->name : say(inquiry, "the static %s", class);
    return say(inquiry, "the static object at %s+0x%" G_GINT64_MODIFIER "x",
               module_name(inquiry, object.module), object.offset);
}

const char *dead_name(struct inquiry *inquiry, const struct dead_thing *thing)
{
    if (thing->symbol)
        return thing->symbol->name;
    switch (thing->kind) {
    case GRAVE_STATIC:
        return object_name(inquiry, thing->handler);
    case GRAVE_UNLOADED:
        return module_name(inquiry, thing->module);
    case GRAVE_OWNER:
        return either(record_string(inquiry->record, thing->grave->subject), "a closed handle");
    case GRAVE_LOCK:
        return "the lock";
    case GRAVE_GUARD:
        return "the guard page";
    default:
        return "the memory";
    }
}

static const char *unloaded_phrase(struct inquiry *inquiry, const struct dead_thing *thing,
                                   record_place touched)
{
    struct address address = record_address(inquiry->record, touched);
    const struct symbol *symbol = address.module == thing->module && address.module
                                      ? symbols_find(inquiry->symbols, address)
                                      : NULL;
    return say(inquiry, "%s%s%s after %s unloaded it", symbol ? symbol->name : "",
               symbol ? " in " : "", dead_name(inquiry, thing), ender_name(inquiry, thing));
}

const char *dead_phrase(struct inquiry *inquiry, const struct dead_thing *thing,
                        enum lock_kind lock, record_place touched)
{
    const char *name = dead_name(inquiry, thing);
    const char *inside = lock ? say(inquiry, "a %s inside ", lock_names[lock]) : "";
    const char *ender = ender_name(inquiry, thing);
    switch (thing->kind) {
    case GRAVE_STATIC:
        return say(inquiry, "%s%s after its destructor ran", inside, name);
    case GRAVE_LOCK:
        if (!thing->symbol)
            return say(inquiry, "a %s after %s destroyed it", lock_names[lock], ender);
        return say(inquiry, "the %s %s%s after %s destroyed it", lock_names[lock],
                   thing->symbol->size > thing->grave->size ? "in " : "", name, ender);
    case GRAVE_FREED:
        return say(inquiry, "%sa block of %" G_GUINT64_FORMAT " bytes after %s freed it", inside,
                   thing->grave->size, ender);
    case GRAVE_UNMAPPED:
        return say(inquiry, "%smemory after %s unmapped it", inside, ender);
    case GRAVE_UNLOADED:
        return say(inquiry, "%s%s", inside, unloaded_phrase(inquiry, thing, touched));
    case GRAVE_GUARD:
        return say(inquiry, "a guard page that %s had protected", ender);
    default:
        return say(inquiry, "%s after %s ended it", name, ender);
    }
}

/* The function whose first call builds it, for one that is built on first use; or null. */
static const struct frame *accessor_of(struct inquiry *inquiry,
                                       const struct record_handler *handler)
{
    const GPtrArray *frames = frames_of(inquiry, handler->registered);
    FOR_EACH (const struct frame, frame, frames) {
        if (frame->origin != ORIGIN_RUNTIME && frame->function)
            return frame;
        if (frame->function &&
            frames_find(frames, "__static_init*|__cxx_global*|_GLOBAL__*") == frame)
            return NULL;
    }
    return NULL;
}

static void add_order_row(struct inquiry *inquiry, struct cause *cause,
                          const struct record_handler *handler, const char *order)
{
    const struct symbol *object = handler_object(inquiry, handler);
    const GPtrArray *frames = frames_of(inquiry, handler->registered);
    const struct frame *accessor = accessor_of(inquiry, handler);
    const struct frame *site =
        accessor ? accessor : frames_find(frames, "__static_init*|__cxx_global*|_GLOBAL__*");
    const char *name =
        handler->object ? object_name(inquiry, handler) : handler_name(inquiry, handler);
    const char *local = object && accessor ? g_strrstr(name, "::") : NULL;
    struct order_row *row = finding_add_order_row(cause->finding);
    row->order = g_strdup(order);
    row->name = g_strdup(local ? local + 2 : name);
    row->function = g_strdup(accessor ? frame_name(inquiry, accessor) : "at start-up");
    row->file = g_strdup(site ? site->file : NULL);
    row->line = site ? site->line : 0;
    bool past_accessor = false;
    FOR_EACH (const struct frame, frame, frames) {
        if (past_accessor && frame->origin == ORIGIN_PROGRAM && !row->caller &&
            g_strcmp0(frame->function, accessor->function) != 0)
            row->caller = g_strdup(frame->function);
        past_accessor |= frame == accessor;
    }
}

/* The user is a handler that was registered first, and so ran later. */
static bool order_is_cause(const struct record_handler *dead, const struct record_handler *user)
{
    return dead && user && dead != user && user->registered_at < dead->registered_at &&
           dead->kind != HANDLER_THREAD_LOCAL && dead->thread == user->thread;
}

static void tell_order(struct inquiry *inquiry, struct cause *cause,
                       const struct record_handler *dead, const struct record_handler *user)
{
    bool objects = dead->object && user->object;
    cause->finding->order_title = g_strdup(
        objects ? "Destroyed before that, because statics die in reverse order of construction"
                : "Destroyed before that, because exit runs its handlers newest first");
    add_order_row(inquiry, cause, user,
                  user->object ? "built 1st, destroyed 2nd" : "registered 1st, run 2nd");
    add_order_row(inquiry, cause, dead,
                  dead->object ? "built 2nd, destroyed 1st" : "registered 2nd, run 1st");
}

static const char *end_title(struct inquiry *inquiry, const struct dead_thing *thing)
{
    static const char *const verbs[GRAVE_KINDS] = {
        [GRAVE_LOCK] = "Destroyed",    [GRAVE_FREED] = "Freed",     [GRAVE_UNMAPPED] = "Unmapped",
        [GRAVE_UNLOADED] = "Unloaded", [GRAVE_GUARD] = "Protected", [GRAVE_OWNER] = "Ended",
        [GRAVE_STATIC] = "Destroyed",
    };
    struct record_actor actor = thing->grave ? thing->grave->actor : (struct record_actor){0};
    if (!actor.number && thing->handler)
        actor = (struct record_actor){.number = thing->handler->thread,
                                      .teardown = thing->handler->gone_at ? TEARDOWN_DLCLOSE
                                                                          : TEARDOWN_EXIT};
    if (!actor.number)
        return say(inquiry, "%s earlier", verbs[thing->kind]);
    return say(inquiry, "%s by %s%s", verbs[thing->kind], thread_label(inquiry, &actor),
               thing->kind == GRAVE_UNLOADED ? "" : teardown_clause(&actor));
}

/* A static's end is its destructor, under the call that began the teardown. */
static const GPtrArray *destructor_frames(struct inquiry *inquiry, const struct dead_thing *thing)
{
    GPtrArray *frames = (GPtrArray *)frames_of_function(inquiry, thing->handler->function);
    if (inquiry->exit && !thing->handler->gone_at &&
        thing->handler->entered_at > inquiry->exit->began_at)
        g_ptr_array_extend_and_steal(frames, frames_copy(frames_of(inquiry, inquiry->exit->stack)));
    return frames;
}

void dead_tell(struct inquiry *inquiry, struct cause *cause, const struct dead_thing *thing,
               const struct record_actor *user)
{
    const struct record_handler *handler = thing->handler;
    cause->thing = dead_name(inquiry, thing);
    cause->destroyer = handler;
    cause->user = handler_of(inquiry, user);
    cause->actor = *user;
    cause->born_at = handler ? handler->registered_at : 0;
    cause->died_at =
        handler ? MAX(handler->entered_at, handler->returned_at) : thing->grave->ended_at;
    bool by_order = order_is_cause(handler, cause->user);
    if (by_order)
        tell_order(inquiry, cause, handler, cause->user);
    cause_add_stack(cause, ROLE_DESTROY, end_title(inquiry, thing),
                    thing->grave ? end_frames(inquiry, thing) : destructor_frames(inquiry, thing))
        ->minor = by_order && !thing->grave;
    if (!cause->user)
        cause_add_thread_start(inquiry, cause, ROLE_CREATE, user);
    if (thing->grave) {
        cause->ended = thing->grave->ended;
        cause_add_stack(cause, ROLE_CREATE, "Created", frames_of(inquiry, thing->grave->created));
    }
    if (!handler)
        return;
    const char *title = handler->object ? "Constructed" : "Its exit handler was registered";
    cause_add_stack(cause, ROLE_CREATE, title, frames_of(inquiry, handler->registered))->minor =
        by_order || user->started;
    cause_set_test(inquiry, cause, handler->test);
}

static const char *hint_for_order(struct inquiry *inquiry, const struct dead_thing *thing,
                                  const struct record_handler *user, const char *user_name)
{
    const struct frame *accessor = accessor_of(inquiry, thing->handler);
    const char *name =
        thing->handler->object ? object_name(inquiry, thing->handler) : dead_name(inquiry, thing);
    const char *user_class = class_of(inquiry, user_name);
    const char *first = user->object && user_class ? say(inquiry, "in %s's constructor", user_class)
                        : user->object             ? "before the other object is constructed"
                                       : say(inquiry, "before %s is registered", user_name);
    if (!thing->handler->object && accessor && accessor->origin == ORIGIN_LIBRARY)
        return say(inquiry, "Initialise the library (%s) %s, or do this work before exit begins.",
                   accessor->function, first);
    if (!thing->handler->object && thing->kind != GRAVE_STATIC)
        return say(inquiry, "Have %s registered %s, or do this work before exit begins.",
                   handler_name(inquiry, thing->handler), first);
    if (accessor && accessor->function)
        return say(inquiry, "Call %s() %s, or never destroy %s.", accessor->function, first,
                   g_strrstr(name, "::") ? g_strrstr(name, "::") + 2 : name);
    return say(inquiry, "Make %s a function-local static and first use it %s, or never destroy it.",
               name, first);
}

const char *dead_hint(struct inquiry *inquiry, const struct dead_thing *thing,
                      const struct record_actor *user, const char *user_name)
{
    const struct record_handler *handler = handler_of(inquiry, user);
    const char *starter = handler ? NULL : starter_of(inquiry, user);
    const char *ender = ender_name(inquiry, thing);
    if (thing->kind == GRAVE_GUARD)
        return say(inquiry,
                   "Keep %s within its own buffer, or have it skip the pages that %s protects.",
                   user_name, ender);
    if (thing->kind == GRAVE_UNLOADED)
        return say(
            inquiry,
            "Drop every pointer into %s before %s unloads it, or load it with RTLD_NODELETE.",
            dead_name(inquiry, thing), ender);
    if (order_is_cause(thing->handler, handler))
        return hint_for_order(inquiry, thing, handler, user_name);
    if (thing->handler && thing->handler->kind == HANDLER_THREAD_LOCAL && handler)
        return "Exit destroys the thread_local objects before any static: finish with them before "
               "main returns.";
    if (starter && thing->handler && thing->handler->object)
        return say(
            inquiry,
            "Stop and join the thread that %s starts before %s runs, or never destroy that object.",
            starter, ender);
    if (starter && (!thing->grave || thing->grave->actor.number != user->number))
        return say(inquiry, "Stop and join the thread that %s starts before %s runs.", starter,
                   ender);
    if (thing->kind == GRAVE_OWNER)
        return say(inquiry, "Make this call before %s ends it, or end it later.", ender);
    if (thing->handler && !handler && is_exit(user->teardown))
        return "Do this work earlier: a destructor function runs after the exit handlers and the "
               "program's statics.";
    if (thing->handler && !user->teardown && thing->handler->thread != user->number)
        return "Have the main thread call exit, once it has stopped this work; the other thread "
               "should only ask it to.";
    return say(
        inquiry,
        "Have %s wait until %s is done with it, or clear the pointers to it and set it up anew.",
        ender, user_name);
}
