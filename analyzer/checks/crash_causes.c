/* Traces a crash to the broken lifetime that it follows from. */
#include "analyzer/checks/crashes.h"

#include "analyzer/checks/graves.h"
#include "analyzer/checks/threads.h"

#include <signal.h>
#include <string.h>

enum { NEAR_NULL = 64 << 10, MOST_SUSPECTS = 3 };

bool crash_is_near_null(const struct crash *crash)
{
    /* For an address that the CPU cannot even try, the kernel reports 0 under its own code. */
    return crash->signal == SIGSEGV && crash->code > 0 && crash->code != SI_KERNEL &&
           crash->address < NEAR_NULL;
}

static bool is_fault(const struct crash *crash)
{
    return crash->signal == SIGSEGV || crash->signal == SIGBUS;
}

static bool found_heap_ruined(const struct crash *crash)
{
    return crash->message && strstr(crash->message, "(): ") && !strstr(crash->message, "Assertion");
}

static bool is_at_crash(const struct cause *cause, const struct contact *contact,
                        const void *context)
{
    const struct crash *crash = context;
    return crash->entry && contact->stack == crash->entry->stack &&
           cause->finding->severity > SEVERITY_NOTE;
}

static bool leads_to_crash(const struct cause *cause, const struct contact *contact,
                           const void *context)
{
    const struct crash *crash = context;
    if (cause->finding->kind == KIND_EXIT_RACE)
        return contact->thread == crash->actor.number;
    if (!contact->at || contact->at > crash->at || cause->finding->severity == SEVERITY_NOTE)
        return false;
    /* The allocator finds a ruined heap on whichever thread comes next. */
    bool heap_ruined = found_heap_ruined(crash);
    bool in_same_handler = contact->handler && contact->handler == crash->actor.handler;
    bool soon = crash->at == G_MAXUINT64 || crash->at - contact->at < SOON;
    /* A handler that fails an assertion of its own has not tripped over what another one did. */
    bool own_failure =
        crash->signal == SIGABRT && !heap_ruined && contact->handler != crash->actor.handler;
    return in_same_handler ||
           (soon && !own_failure && (contact->thread == crash->actor.number || heap_ruined));
}

static bool holds_handle(struct inquiry *inquiry, const struct crash *crash,
                         const struct record_thread *thread)
{
    const struct record_handler *handler = handler_of(inquiry, &crash->actor);
    const struct symbol *object = handler ? handler_object(inquiry, handler) : NULL;
    return object && thread->handle_offset && thread->handle_offset <= object->size;
}

/* Owners die in reverse order of construction. */
static int newest_first(const void *a, const void *b)
{
    record_time first = (*(const struct record_thread *const *)a)->started_at;
    record_time second = (*(const struct record_thread *const *)b)->started_at;
    return (first < second) - (first > second);
}

/* ~thread calls std::terminate, which is all that shows of it once it has been inlined. */
static struct cause *blame_joinable_thread(struct inquiry *inquiry, const struct crash *crash)
{
    if (crash->signal != SIGABRT || crash->exception_type ||
        !frames_find(crash->frames, "std::terminate") ||
        frames_find(crash->frames, "__cxa_pure_virtual|__cxa_throw|__cxa_rethrow|__gxx_personality_"
                                   "v0|__clang_call_terminate"))
        return NULL;
    const struct frame *subject = frames_subject(crash->frames);
    bool certain = frames_find(crash->frames, "std::*thread::~thread|std::*thread::operator=");
    if (!certain && subject->line)
        return NULL;
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    bool pinned = false;
    FOR_EACH (const struct record_thread, thread, record_all(inquiry->record, RECORD_THREAD)) {
        inquiry_spend(inquiry, STEPS_PER_NAME);
        if (thread->flags & (THREAD_DETACHED | THREAD_JOINED) || pinned ||
            !frames_find(frames_of(inquiry, thread->actor.started), "std::*thread::*"))
            continue;
        if ((pinned = holds_handle(inquiry, crash, thread)))
            g_ptr_array_set_size(suspects, 0);
        if (pinned || g_hash_table_add(places, GUINT_TO_POINTER(thread->actor.started)))
            g_ptr_array_add(suspects, (void *)thread);
    }
    if (!suspects->len)
        return NULL;
    g_ptr_array_sort(suspects, newest_first);
    const struct record_thread *first = suspects->pdata[0];
    struct cause *cause = blame_unjoined(inquiry, &first->actor, SEVERITY_ERROR);
    for (guint i = 1; i < MIN(suspects->len, MOST_SUSPECTS); i++)
        cause_add_thread_start(inquiry, cause, ROLE_CREATE,
                               &((const struct record_thread *)suspects->pdata[i])->actor);
    cause_explain(
        cause,
        say(inquiry, "%s destroyed a std::thread that was still joinable, %sstarted by %s",
            user_name(inquiry, &crash->actor, crash->frames),
            certain && cause->finding->stacks->len == 1 ? "" : "probably the one ",
            either(starter_of(inquiry, &first->actor), "the program")),
        first->head.inherited ? "The thread did not survive the fork, but its std::thread did."
        : first->flags & THREAD_RETURNED ? "The thread had finished, but finished is not joined."
                                         : NULL,
        first->head.inherited
            ? "Leave a forked child through _exit."
            : "Join it on every path before its owner is destroyed, or use std::jthread.");
    cause->only_by_crash = true;
    return cause;
}

static struct cause *blame_python_thread(struct inquiry *inquiry, const struct crash *crash)
{
    const struct record_thread *thread = thread_by_tid(inquiry, crash->actor.tid);
    if (!thread || !(thread->flags & THREAD_ENDED_BY_PYTHON))
        return NULL;
    struct cause *cause = blame_unjoined(inquiry, &crash->actor, SEVERITY_ERROR);
    const char *starter = either(starter_of(inquiry, &crash->actor), "the program");
    cause_explain(cause,
                  say(inquiry,
                      "the thread started by %s asked for the GIL during Python's finalization",
                      starter),
                  "Python ends such a thread by unwinding it, which a destructor or a noexcept "
                  "function cannot survive.",
                  "Stop and join the thread before the interpreter finalizes, for instance from "
                  "atexit.register.");
    return cause;
}

static const char *destructor_in(const GPtrArray *frames)
{
    FOR_EACH (const struct frame, frame, frames)
        if (frame->origin != ORIGIN_RUNTIME && frame->function && strstr(frame->function, "::~"))
            return frame->function;
    return NULL;
}

static const struct position *find_destructing(struct inquiry *inquiry, const struct crash *crash)
{
    FOR_EACH (const struct position, other, crash->others) {
        if (destructor_in(position_frames(inquiry, other)))
            return other;
    }
    return NULL;
}

/* An object turns back into its abstract base while its destructor still runs, wherever it lives.
 */
static struct cause *blame_dying_object(struct inquiry *inquiry, const struct crash *crash)
{
    const struct position *other =
        frames_find(crash->frames, "__cxa_pure_virtual") ? find_destructing(inquiry, crash) : NULL;
    if (!other)
        return NULL;
    const GPtrArray *frames = position_frames(inquiry, other);
    struct cause *cause = cause_new(inquiry, KIND_USE_AFTER_DESTROY, SEVERITY_ERROR,
                                    user_identity(inquiry, &other->actor, frames),
                                    user_identity(inquiry, &crash->actor, crash->frames));
    cause_explain(
        cause,
        say(inquiry, "%s made a pure virtual call, probably on the object that %s was destroying",
            user_name(inquiry, &crash->actor, crash->frames), destructor_in(frames)),
        NULL, "Stop and join the thread in the most derived class's destructor, or before it.");
    cause_add_stack(cause, ROLE_DESTROY,
                    say(inquiry, "Being destroyed by %s%s", thread_label(inquiry, &other->actor),
                        teardown_clause(&other->actor)),
                    frames);
    cause_add_thread_start(inquiry, cause, ROLE_CREATE, &crash->actor);
    cause->only_by_crash = true;
    return cause;
}

/* The pointer that was cleared had most likely been freed, and by a function that cleans up. */
static int likelihood_of(const struct record_handler *handler)
{
    return 2 * (handler->freed_memory != 0) + !handler->object;
}

/* A library that has cleaned up after itself has usually cleared its pointers. */
static struct cause *blame_cleaned_up_module(struct inquiry *inquiry, const struct crash *crash)
{
    if (!crash_is_near_null(crash))
        return NULL;
    const char *victim = NULL;
    FOR_EACH (const struct frame, frame, crash->frames)
        if (!victim && frame->origin != ORIGIN_RUNTIME)
            victim = frame->module;
    const struct record_handler *best = NULL;
    FOR_EACH_OWN(struct record_handler, handler, inquiry, RECORD_HANDLER)
    {
        inquiry_spend(inquiry, STEPS_PER_NAME);
        const struct module *module =
            record_address(inquiry->record, handler->object ? handler->object : handler->function)
                .module;
        if (handler->entered_at > crash->at || handler->gone_at ||
            handler == handler_of(inquiry, &crash->actor) ||
            g_strcmp0(module_name(inquiry, module), victim) != 0)
            continue;
        const struct symbol *object = handler_object(inquiry, handler);
        if (!(object && g_str_has_prefix(object->name, "std::")) &&
            (!best || likelihood_of(handler) >= likelihood_of(best)))
            best = handler;
    }
    /* A watchdog may write to address 0 on purpose. */
    if (!best || (crash->flags & CRASH_PARKED && !crash->address && !best->freed_memory))
        return NULL;
    struct dead_thing thing = {
        .kind = GRAVE_FREED, .handler = best, .symbol = handler_object(inquiry, best)};
    struct cause *cause =
        cause_new(inquiry, KIND_USE_AFTER_DESTROY, SEVERITY_ERROR, dead_identity(inquiry, &thing),
                  user_identity(inquiry, &crash->actor, crash->frames));
    const char *user = user_name(inquiry, &crash->actor, crash->frames);
    cause_explain(
        cause,
        say(inquiry, "%s probably used %s after %s had cleaned it up", user,
            thing.symbol ? thing.symbol->name : say(inquiry, "a part of %s", victim),
            handler_name(inquiry, best)),
        say(inquiry,
            "That is a guess: it followed a null pointer in %s, whose exit handler had run.",
            victim),
        dead_hint(inquiry, &thing, &crash->actor, user));
    dead_tell(inquiry, cause, &thing, &crash->actor);
    return cause;
}

/* A destructor whose object changes under it faults, perhaps on a block that it has itself freed.
 * That, which is `found`, is then only a symptom. */
static struct cause *blame_race_in_destructor(struct inquiry *inquiry, const struct crash *crash,
                                              struct cause *found)
{
    const struct record_handler *destructor = handler_of(inquiry, &crash->actor);
    if (!destructor || !(is_fault(crash) || found_heap_ruined(crash)) ||
        crash->flags & (CRASH_SENT | CRASH_STACK_OVERFLOW) ||
        (found && (found->destroyer != destructor || found->user != destructor)))
        return found;
    struct cause *cause = blame_meddler(inquiry, destructor, crash->others, crash->at);
    if (cause && found)
        cause_subsume(cause, found);
    return cause ? cause : found;
}

struct cause *crash_find_cause(struct inquiry *inquiry, const struct crash *crash)
{
    struct cause *cause = causes_find(inquiry, is_at_crash, crash);
    if (!cause)
        cause = blame_python_thread(inquiry, crash);
    if (!cause)
        cause = blame_joinable_thread(inquiry, crash);
    if (!cause)
        cause = blame_dying_object(inquiry, crash);
    if (!cause && !(crash->flags & (CRASH_SENT | CRASH_STACK_OVERFLOW)))
        cause = causes_find(inquiry, leads_to_crash, crash);
    cause = blame_race_in_destructor(inquiry, crash, cause);
    /* An abort or an exit on a thread whose time was bent is how a watchdog dies. */
    if (!cause && (is_fault(crash) || (!(crash->flags & CRASH_PARKED) && !crash->actor.teardown)))
        cause = blame_dead_static(inquiry, thread_by_tid(inquiry, crash->actor.tid), crash->at);
    return cause ? cause : blame_cleaned_up_module(inquiry, crash);
}

bool cause_tells_of_crash(const struct cause *cause, const struct crash *crash)
{
    for (guint i = 0; i < cause->contacts->len; i++)
        if (is_at_crash(cause, &g_array_index(cause->contacts, struct contact, i), crash))
            return true;
    return false;
}
