/* unjoined-thread: threads that outlive what they use, were never joined, or are merely alive. */
#include "analyzer/checks/threads.h"

#include "analyzer/checks/positions.h"
#include "analyzer/checks/statics.h"
#include "analyzer/load/slots.h"

#include <string.h>

static char *confirming_command(const struct record_slot *slot)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=./,:@%";
    GString *command = g_string_new("exitsan --provoke --");
    g_auto(GStrv) arguments = slot_arguments(slot);
    for (char **argument = arguments; *argument; argument++) {
        bool is_plain = **argument && !(*argument)[strspn(*argument, plain)];
        g_autofree char *word = is_plain ? g_strdup(*argument) : g_shell_quote(*argument);
        g_string_append_printf(command, " %s", word);
    }
    return g_string_free(command, false);
}

/* A handler that has signalled or waited first has most likely told its threads to stop. */
static bool follows_handshake(const struct inquiry *inquiry, const struct record_touch *destroy)
{
    FOR_EACH_OWN(struct record_touch, touch, inquiry, RECORD_TOUCH)
    if (touch->actor.handler == destroy->actor.handler && touch->action == TOUCH_LOCK &&
        (touch->lock == LOCK_CONDVAR || touch->lock == LOCK_SEMAPHORE) &&
        touch->first_at < destroy->last_at)
        return true;
    return false;
}

/* A static lock that an exit handler destroyed by a call, and that nothing set up again. */
static bool find_destroyed_lock(struct inquiry *inquiry, record_place place, record_time at,
                                struct dead_thing *thing)
{
    const struct record_touch *latest = NULL;
    FOR_EACH (const struct record_touch, touch, inquiry_find(inquiry, SETUPS_BY_PLACE, place))
        if (!touch->head.inherited && touch->first_at < at &&
            (!latest || touch->last_at > latest->last_at))
            latest = touch;
    if (!latest || latest->action != TOUCH_DESTROY || !handler_of(inquiry, &latest->actor) ||
        follows_handshake(inquiry, latest))
        return false;
    struct record_grave *grave = inquiry_allocate(inquiry, sizeof *grave);
    *grave =
        (struct record_grave){.kind = GRAVE_LOCK, .actor = latest->actor, .ended = latest->stack};
    *thing = dead_thing_of(inquiry, grave, place);
    return thing->handler;
}

static struct cause *blame(struct inquiry *inquiry, const struct record_thread *thread,
                           record_time at, enum death death, const struct record_used_lock *used)
{
    struct dead_thing thing;
    bool is_dead = find_dead_static(inquiry, used->place, at, death, &thing) ||
                   find_destroyed_lock(inquiry, used->place, at, &thing);
    if (!is_dead || thing.most == SEVERITY_NOTE || thing.handler->thread == thread->actor.number ||
        thing.handler->gone_at)
        return NULL;
    struct record_actor actor = thread->actor;
    actor.handler = 0;
    const GPtrArray *frames = frames_of(inquiry, used->stack);
    const char *user = user_name(inquiry, &actor, frames);
    const char *starter = starter_of(inquiry, &actor);
    const char *who =
        starter ? say(inquiry, "the thread started by %s", starter) : thread_label(inquiry, &actor);
    struct cause *cause = cause_new(
        inquiry, death == ONCE_ENTERED ? KIND_USE_AFTER_DESTROY : KIND_UNJOINED_THREAD,
        SEVERITY_WARNING, dead_identity(inquiry, &thing), user_identity(inquiry, &actor, frames));
    cause_explain(cause,
                  say(inquiry,
                      death == ONCE_ENTERED
                          ? "%s was using %s as exit destroyed it"
                          : "%s uses %s, and could still wake after exit destroyed it",
                      who, dead_name(inquiry, &thing)),
                  NULL, dead_hint(inquiry, &thing, &actor, user));
    cause_add_stack(cause, ROLE_USE,
                    say(inquiry, "%s had used its %s",
                        capitalised(inquiry, thread_label(inquiry, &actor)),
                        lock_names[used->kind]),
                    frames);
    dead_tell(inquiry, cause, &thing, &actor);
    return cause;
}

struct cause *blame_dead_static(struct inquiry *inquiry, const struct record_thread *thread,
                                record_time at)
{
    struct cause *cause = NULL;
    for (uint32_t i = thread ? thread->used_lock_count : 0; i-- > 0 && !cause;)
        cause = blame(inquiry, thread, at, ONCE_ENTERED, &thread->used_locks[i]);
    return cause;
}

/* A destructor that takes the lock itself has not been taken by surprise. */
static bool meddled(struct inquiry *inquiry, const struct record_handler *destructor,
                    const struct position *position, record_place lock)
{
    bool was_active = position->stance == STANCE_RUNNING;
    FOR_EACH_OWN(struct record_touch, touch, inquiry, RECORD_TOUCH)
    {
        if (touch->place != lock || touch->last_at < destructor->entered_at)
            continue;
        if (touch->action == TOUCH_LOCK && handler_of(inquiry, &touch->actor) == destructor)
            return false;
        was_active |= touch->actor.number == position->actor.number;
    }
    return was_active;
}

struct cause *blame_meddler(struct inquiry *inquiry, const struct record_handler *destructor,
                            const GPtrArray *others, record_time at)
{
    FOR_EACH (const struct position, other, others) {
        for (uint32_t i = 0; other->thread && i < other->thread->used_lock_count; i++) {
            const struct record_used_lock *used = &other->thread->used_locks[i];
            struct dead_thing thing;
            if (inquiry_goes_on(inquiry) &&
                find_dead_static(inquiry, used->place, at, ONCE_ENTERED, &thing) &&
                thing.handler == destructor && meddled(inquiry, destructor, other, used->place))
                return blame(inquiry, other->thread, at, ONCE_ENTERED, used);
        }
    }
    return NULL;
}

static bool is_among(GHashTable *threads, const struct record_actor *actor)
{
    return g_hash_table_contains(threads, GUINT_TO_POINTER(actor->number));
}

static bool has_program_frame(const GPtrArray *frames)
{
    return frames->len && frames_subject(frames)->origin == ORIGIN_PROGRAM;
}

static void predict(struct inquiry *inquiry, const struct position *position,
                    const struct record_used_lock *used)
{
    struct cause *cause =
        blame(inquiry, position->thread, inquiry->exit->handlers_done_at, ONCE_RETURNED, used);
    if (!cause)
        return;
    cause_add_stack(cause, ROLE_CONTEXT,
                    say(inquiry, "At the end of exit it %s", position_state(position)),
                    position_frames(inquiry, position))
        ->minor = true;
    cause_add_contact(cause, &position->actor, 0, 0, 0);
    if (position->actor.bent) {
        cause->finding->severity = SEVERITY_NOTE;
        cause_add_detail(cause, "It was woken, and did not use that lock again.");
        return;
    }
    if (!has_program_frame(frames_of(inquiry, used->stack)) &&
        !has_program_frame(frames_of(inquiry, position->actor.started))) {
        cause->finding->severity = SEVERITY_NOTE;
        cause_add_detail(cause, "The thread and the lock are both an installed library's own.");
        return;
    }
    cause_add_detail(cause,
                     "It did not wake in this run; in one where it does, it uses a dead object.");
    if (!(inquiry->process->slot.flags & SLOT_PROVOKED_THREADS))
        cause->finding->confirm = confirming_command(&inquiry->process->slot);
}

void check_predictions(struct inquiry *inquiry)
{
    g_autoptr(GHashTable) involved = causes_threads(inquiry);
    g_autoptr(GPtrArray) positions = positions_recorded(inquiry, inquiry->exit);
    FOR_EACH (const struct position, position, positions) {
        const struct record_thread *thread = position->thread;
        if (!thread || position->stance == STANCE_BLOCKED ||
            thread->flags & (THREAD_RETURNED | THREAD_FINISHED) ||
            is_among(involved, &position->actor) || !inquiry_goes_on(inquiry))
            continue;
        for (uint32_t i = 0; i < thread->used_lock_count; i++)
            predict(inquiry, position, &thread->used_locks[i]);
    }
}

static struct cause *group_by_start(struct inquiry *inquiry, const struct record_actor *actor,
                                    enum severity severity, const char *what)
{
    struct cause *cause = cause_new(inquiry, KIND_UNJOINED_THREAD, severity, what,
                                    stable_subject_of(frames_of(inquiry, actor->started)));
    cause_add_thread_start(inquiry, cause, ROLE_CREATE, actor);
    cause_add_contact(cause, actor, 0, 0, 0);
    return cause;
}

struct cause *blame_unjoined(struct inquiry *inquiry, const struct record_actor *actor,
                             enum severity severity)
{
    return group_by_start(inquiry, actor, severity, "never joined");
}

static const char *count_threads(struct inquiry *inquiry, struct cause *cause,
                                 const struct record_actor *actor, uint64_t count)
{
    const char *starter = starter_of(inquiry, actor);
    cause->finding->count = count > 1 ? count : 0;
    if (!starter && actor->number == 1)
        return thread_label(inquiry, actor);
    starter = either(starter, "libc or a raw system call");
    return count > 1 ? say(inquiry, "%" G_GUINT64_FORMAT " threads started by %s", count, starter)
                     : say(inquiry, "a thread started by %s", starter);
}

static bool was_left_unjoined(const struct record_thread *thread)
{
    return thread->flags & THREAD_RETURNED && thread->actor.started &&
           !(thread->flags & (THREAD_DETACHED | THREAD_JOINED));
}

/* A main thread that leaves by pthread_exit has said that the others are on their own. */
static bool main_left_first(const struct inquiry *inquiry)
{
    const struct record_thread *main = thread_by_tid(inquiry, inquiry->process->slot.pid);
    return main && main->flags & THREAD_RETURNED;
}

/* Counts by creation stack, and gives each count once. */
static uint64_t take_count(GHashTable *counts, record_ref started)
{
    uint64_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, GUINT_TO_POINTER(started)));
    g_hash_table_remove(counts, GUINT_TO_POINTER(started));
    return count;
}

static void add_to_count(GHashTable *counts, record_ref started)
{
    g_hash_table_insert(counts, GUINT_TO_POINTER(started),
                        GSIZE_TO_POINTER(take_count(counts, started) + 1));
}

static void report_never_joined(struct inquiry *inquiry)
{
    enum severity severity = main_left_first(inquiry) ? SEVERITY_NOTE : SEVERITY_WARNING;
    if (severity == SEVERITY_NOTE && !inquiry_wants_notes(inquiry))
        return;
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) involved = causes_threads(inquiry);
    FOR_EACH_OWN(struct record_thread, thread, inquiry, RECORD_THREAD)
    if (was_left_unjoined(thread) && !thread->actor.bent && !is_among(involved, &thread->actor))
        add_to_count(counts, thread->actor.started);
    FOR_EACH_OWN(struct record_thread, thread, inquiry, RECORD_THREAD)
    {
        uint64_t count = was_left_unjoined(thread) ? take_count(counts, thread->actor.started) : 0;
        if (!count || !inquiry_goes_on(inquiry))
            continue;
        struct cause *cause = blame_unjoined(inquiry, &thread->actor, severity);
        cause_explain(
            cause,
            say(inquiry, "%s finished, and %s never joined or detached",
                count_threads(inquiry, cause, &thread->actor, count), count > 1 ? "were" : "was"),
            "Nothing made sure that it was done before exit went on, and its stack is leaked.",
            "Join it before the process exits, or detach it if it needs nothing that exit "
            "destroys.");
    }
}

static void note_live_threads(struct inquiry *inquiry)
{
    g_autoptr(GPtrArray) positions = positions_recorded(inquiry, inquiry->exit);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) involved = causes_threads(inquiry);
    FOR_EACH (const struct position, position, positions)
        if (!is_among(involved, &position->actor))
            add_to_count(counts, position->actor.started);
    FOR_EACH (const struct position, position, positions) {
        uint64_t count = take_count(counts, position->actor.started);
        if (!count || !inquiry_goes_on(inquiry))
            continue;
        struct cause *cause = group_by_start(inquiry, &position->actor, SEVERITY_NOTE, "alive");
        cause_explain(cause,
                      say(inquiry, "%s %s still alive at exit",
                          count_threads(inquiry, cause, &position->actor, count),
                          count > 1 ? "were" : "was"),
                      NULL, "Nothing is wrong unless it uses something that exit destroys.");
        cause_add_stack(cause, ROLE_CONTEXT,
                        say(inquiry, "%s %s",
                            capitalised(inquiry, position_label(inquiry, position)),
                            position_state(position)),
                        position_frames(inquiry, position));
    }
}

void check_threads(struct inquiry *inquiry)
{
    if (!inquiry->exit || !inquiry->exit->handlers_done_at)
        return;
    if (inquiry->exit->kind == TEARDOWN_EXIT)
        report_never_joined(inquiry);
    if (inquiry_wants_notes(inquiry))
        note_live_threads(inquiry);
}
