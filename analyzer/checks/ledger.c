/* dangling-pool-entry: what was still held when its owner ended. */
#include "analyzer/checks/waits.h"

#include <signal.h>
#include <string.h>

static const struct {
    const char *owner, *entry, *entries, *release;
} nouns[LEDGER_KINDS] = {
    [LEDGER_POOL] = {"the pool", "an entry", "entries", "Release"},
    [LEDGER_ZMQ] = {"the ZeroMQ context", "a socket", "sockets", "Close"},
    [LEDGER_CZMQ] = {"CZMQ", "a socket", "sockets", "Call zsock_destroy on"},
    [LEDGER_ORC] = {"the JIT's symbol string pool", "a symbol", "symbols", "Release"},
    [LEDGER_MPI] = {"MPI", "a request", "requests", "Wait for, or free,"},
    [LEDGER_SQLITE] = {"the SQLite connection", "a statement", "statements", "Finalize"},
    [LEDGER_UV] = {"the libuv loop", "a handle", "handles", "Call uv_close, and run the loop, for"},
};

/* The entries of one kind of owner that were taken at one place. */
struct group {
    const struct record_owner *owner;
    enum ledger_kind kind;
    const struct record_entry *first, *late;
    uint64_t count;
    bool harmless;
};

static const char *name_owner(struct inquiry *inquiry, const struct record_owner *owner,
                              enum ledger_kind kind)
{
    const char *name = record_string(inquiry->record, owner->name);
    return name && kind == LEDGER_POOL ? say(inquiry, "the pool \"%s\"", name) : nouns[kind].owner;
}

static const char *name_entries(struct inquiry *inquiry, const struct group *group)
{
    const struct record_entry_detail *detail = record_entry_detail(group->first);
    const char *text = detail && *detail->text ? detail->text : NULL;
    if (group->count == 1)
        return say(inquiry, text ? "%s (\"%s\")" : "%s", nouns[group->kind].entry, text);
    return say(inquiry, "%" G_GUINT64_FORMAT " %s%s", group->count, nouns[group->kind].entries,
               text ? say(inquiry, " (\"%s\" among them)", text) : "");
}

/* The macros stand in the pool's own function, so for them it takes that function's caller to tell
 * one place from another. */
static const char *name_taker(struct inquiry *inquiry, const struct record_entry *entry)
{
    const GPtrArray *frames = frames_of(inquiry, entry->acquired);
    const struct frame *taker = frames_subject(frames);
    FOR_EACH (const struct frame, frame, frames)
        if (taker == frames->pdata[0] && taker->function && frame->origin == ORIGIN_PROGRAM &&
            frame->function && strcmp(frame->function, taker->function) != 0)
            return say(inquiry, "%s, called by %s,", taker->function, frame->function);
    return frames->len ? stable_subject_of(frames) : "the program";
}

/* Calls `visit` for each group of the entries whose owner `wanted` accepts. */
static void each_group(struct inquiry *inquiry,
                       bool (*wanted)(const struct inquiry *, const struct record_owner *),
                       void (*visit)(struct inquiry *, const struct group *, void *), void *context)
{
    g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_site = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    FOR_EACH_OWN(struct record_entry, entry, inquiry, RECORD_ENTRY)
    {
        const struct record_owner *owner = record_get(inquiry->record, entry->owner, RECORD_OWNER);
        if (!owner || owner->incomplete || !inquiry_goes_on(inquiry) || !wanted(inquiry, owner))
            continue;
        enum ledger_kind kind = entry->flags & ENTRY_SWEPT ? LEDGER_CZMQ : owner->kind;
        if (kind == LEDGER_ZMQ)
            continue;
        void *key = GSIZE_TO_POINTER((uint64_t)entry->acquired << 32 | owner->ended);
        struct group *group = g_hash_table_lookup(by_stack, key);
        /* An unrolled loop is many call sites, and one place. */
        const char *site =
            group ? NULL : say(inquiry, "%s %u", name_taker(inquiry, entry), owner->ended);
        if (!group && !(group = g_hash_table_lookup(by_site, site))) {
            group = inquiry_allocate(inquiry, sizeof *group);
            *group = (struct group){owner, kind, entry, .harmless = true};
            g_hash_table_insert(by_site, (void *)site, group);
            g_ptr_array_add(groups, group);
        }
        g_hash_table_insert(by_stack, key, group);
        group->count++;
        group->harmless &= (entry->flags & ENTRY_HARMLESS) != 0;
        if (entry->flags & ENTRY_LATE && !group->late)
            group->late = entry;
    }
    FOR_EACH (const struct group, group, groups)
        if (inquiry_goes_on(inquiry))
            visit(inquiry, group, context);
}

static void tell_entries(struct inquiry *inquiry, struct cause *cause, const struct group *group)
{
    const struct record_entry *entry = group->first;
    cause_add_stack(cause, ROLE_CREATE, "Taken", frames_of(inquiry, entry->acquired));
    /* Which of several references was never dropped cannot be known. */
    cause_add_stack(cause, ROLE_CREATE, "Last taken again",
                    frames_of(inquiry, entry->last_acquired));
    cause_set_test(inquiry, cause, entry->test);
    cause->finding->count = group->count > 1 ? group->count : 0;
}

static const struct record_crash *find_crash(const struct inquiry *inquiry)
{
    FOR_EACH_OWN(struct record_crash, crash, inquiry, RECORD_CRASH)
    if (!(crash->flags & CRASH_PARKED))
        return crash;
    return NULL;
}

/* As in assert(sqlite3_close(db) == SQLITE_OK). */
static bool died_of_refusal(const struct inquiry *inquiry, const struct record_owner *owner)
{
    const struct record_crash *crash = owner->state == OWNER_REFUSED ? find_crash(inquiry) : NULL;
    return crash && crash->signal == SIGABRT && crash->actor.number == owner->ender.number &&
           crash->at - owner->ended_at < SOON;
}

/* A refused or deferred end may yet be completed for as long as the process runs. */
static bool is_due(const struct inquiry *inquiry, const struct record_owner *owner)
{
    if (owner->state == OWNER_ENDING)
        return find_crash(inquiry);
    return owner->state == OWNER_ENDED || died_of_refusal(inquiry, owner) ||
           (owner->state != OWNER_LIVE && inquiry->process->slot.end == SLOT_END_EXIT);
}

static enum severity weigh(const struct inquiry *inquiry, const struct group *group)
{
    /* An interpreter need not collect its objects before it exits. */
    if (group->owner->state == OWNER_DEFERRED)
        return stack_has_script(inquiry, group->first->acquired) ? SEVERITY_NOTE : SEVERITY_WARNING;
    return group->harmless && !group->late ? SEVERITY_WARNING : SEVERITY_ERROR;
}

/* An entry that comes back late runs into the locks and blocks that went with its owner. */
static void subsume_late_uses(struct inquiry *inquiry, struct cause *cause, const GPtrArray *ended)
{
    inquiry_spend(inquiry, inquiry->causes->len);
    FOR_EACH (struct cause, other, inquiry->causes)
        if (other->ended && other->finding->severity > SEVERITY_NOTE &&
            frames_lie_within(frames_of(inquiry, other->ended), ended))
            cause_subsume(cause, other);
}

static void add_contacts(struct inquiry *inquiry, struct cause *cause, const struct group *group)
{
    const struct record_owner *owner = group->owner;
    const struct record_crash *crash = find_crash(inquiry);
    /* A socket that was closed under a thread may make that thread abort, a little later. */
    bool swept = crash && group->first->flags & ENTRY_SWEPT &&
                 crash->actor.number != owner->ender.number && crash->at < owner->ended_at + SOON;
    if (crash && (swept || owner->state == OWNER_ENDING || died_of_refusal(inquiry, owner)))
        cause_add_contact(cause, &crash->actor, crash->stack, 0, crash->at);
    else if (cause->finding->severity == SEVERITY_ERROR && owner->state != OWNER_REFUSED)
        cause_add_contact(cause, &owner->ender, 0, 0, owner->ended_at);
    const struct record_thread *holder = thread_by_tid(inquiry, group->first->tid);
    if (holder && holder->actor.number != owner->ender.number &&
        !(holder->flags & THREAD_FINISHED)) {
        cause_add_thread_start(inquiry, cause, ROLE_CONTEXT, &holder->actor);
        cause_add_contact(cause, &holder->actor, 0, 0, owner->ended_at);
    }
}

static void report(struct inquiry *inquiry, const struct group *group, void *unused)
{
    (void)unused;
    const struct record_owner *owner = group->owner;
    const char *taker = name_taker(inquiry, group->first);
    const GPtrArray *ended = frames_of(inquiry, owner->ended);
    const char *pool = name_owner(inquiry, owner, group->kind);
    struct cause *cause =
        cause_new(inquiry, KIND_DANGLING_POOL_ENTRY, weigh(inquiry, group), pool, taker);
    const char *ender = user_name(inquiry, &owner->ender, ended);
    const char *entries = say(inquiry, "%s taken by %s", name_entries(inquiry, group), taker);
    const char *summary = say(inquiry, "%s %s %s while %s %s still held", ender,
                              owner->state == OWNER_REFUSED ? "failed to close" : "ended", pool,
                              entries, group->count > 1 ? "were" : "was");
    const char *detail = NULL;
    if (group->late) {
        const GPtrArray *returned = frames_of(inquiry, group->late->released);
        detail = say(inquiry, "%s gave it back afterwards, %s.",
                     either(subject_of(inquiry, returned), "The program"),
                     owner->state == OWNER_REFUSED ? "and the close was never tried again"
                                                   : "to an owner that was gone");
        cause_add_stack(cause, ROLE_USE, "Given back too late", returned);
    } else if (owner->state == OWNER_REFUSED) {
        detail = "The library refused the call as busy, and it was never made again with success.";
    } else if (owner->state == OWNER_DEFERRED) {
        detail = "The close was put off until the last of them is gone, which never happened.";
    }
    cause_explain(cause, summary, detail,
                  say(inquiry, "%s %s on every path before %s ends the owner, or end it later.",
                      nouns[group->kind].release, group->count > 1 ? "them" : "it", ender));
    tell_entries(inquiry, cause, group);
    cause_add_stack(cause, ROLE_DESTROY,
                    say(inquiry, "Its owner was ended by %s%s",
                        thread_label(inquiry, &owner->ender), teardown_clause(&owner->ender)),
                    ended);
    cause_add_stack(cause, ROLE_CONTEXT, "Its owner was created",
                    frames_of(inquiry, owner->created))
        ->minor = true;
    add_contacts(inquiry, cause, group);
    if (cause->finding->severity == SEVERITY_ERROR && group->kind != LEDGER_MPI)
        subsume_late_uses(inquiry, cause, ended);
    cause->thing = pool;
    cause->born_at = owner->created_at;
    cause->died_at = cause->used_at = owner->ended_at;
    cause->destroyer = handler_of(inquiry, &owner->ender);
    cause->actor = owner->ender;
}

void check_ledger(struct inquiry *inquiry)
{
    each_group(inquiry, is_due, report, NULL);
}

static bool is_closing(const struct inquiry *inquiry, const struct record_owner *owner)
{
    (void)inquiry;
    return owner->state == OWNER_ENDING || owner->state == OWNER_REFUSED;
}

struct waiting {
    struct hang *hang;
    struct cause *cause;
};

static void tell_waited_for(struct inquiry *inquiry, const struct group *group, void *context)
{
    struct waiting *waiting = context;
    const char *taker = name_taker(inquiry, group->first);
    /* A refused close is retried after a wait, as in a loop around uv_loop_close and uv_run. */
    bool is_retried = group->owner->state == OWNER_REFUSED &&
                      strcmp(stable_subject_of(frames_of(inquiry, group->owner->ended)),
                             stable_subject_of(waiting->hang->frames)) == 0;
    const struct record_teardown *teardown = waiting->hang->teardown;
    if (!is_retried &&
        !(teardown && teardown->owner == record_ref_of(inquiry->record, group->owner)))
        return;
    if (!waiting->cause) {
        waiting->cause = hang_begin(inquiry, waiting->hang, taker);
        cause_explain(waiting->cause,
                      say(inquiry, "%s waits to end %s while %s taken by %s %s still held",
                          waiting->hang->subject, name_owner(inquiry, group->owner, group->kind),
                          name_entries(inquiry, group), taker, group->count > 1 ? "are" : "is"),
                      NULL,
                      say(inquiry, "%s each of its %s before the owner is ended.",
                          nouns[group->kind].release, nouns[group->kind].entries));
    }
    tell_entries(inquiry, waiting->cause, group);
}

struct cause *explain_entries(struct inquiry *inquiry, struct hang *hang)
{
    struct waiting waiting = {.hang = hang};
    each_group(inquiry, is_closing, tell_waited_for, &waiting);
    return waiting.cause;
}

void check_unended_owners(struct inquiry *inquiry)
{
    if (inquiry->process->slot.end != SLOT_END_EXIT || !inquiry_wants_notes(inquiry))
        return;
    g_autoptr(GHashTable) noted = g_hash_table_new(NULL, NULL);
    FOR_EACH_OWN(struct record_owner, owner, inquiry, RECORD_OWNER)
    {
        if (owner->state != OWNER_LIVE || !owner->created || !inquiry_goes_on(inquiry) ||
            !g_hash_table_add(noted, GUINT_TO_POINTER(owner->created)))
            continue;
        const GPtrArray *frames = frames_of(inquiry, owner->created);
        const char *pool = name_owner(inquiry, owner, owner->kind);
        struct cause *cause =
            cause_new(inquiry, KIND_DANGLING_POOL_ENTRY, SEVERITY_NOTE,
                      say(inquiry, "unended %s", pool), stable_subject_of(frames));
        cause_explain(cause,
                      say(inquiry, "nothing ended %s that %s set up", pool,
                          either(subject_of(inquiry, frames), "the program")),
                      NULL, "Nothing is wrong if it is left to the end of the process on purpose.");
        cause_add_stack(cause, ROLE_CREATE, "Created", frames);
    }
}
