#include "analyzer/supervise/progress.h"

#include "analyzer/load/slots.h"
#include "analyzer/supervise/descriptors.h"
#include "analyzer/supervise/ranks.h"
#include "analyzer/supervise/zeromq.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* A longer chain of waits is a cycle. */
enum { MAX_WAIT_CHAIN = 64 };

/* A thread that nobody is known to wait for may be about to wake the teardown, or may be a ticker.
 * One sleep of it is waited out, if that is short beside the hang timeout. */
#define SLEEP_PATIENCE_SECONDS 8.0
#define HOLDER_PATIENCE_SECONDS 50.0
#define SAME_SLEEP_SECONDS 0.3
enum { TIMEOUTS_OF_PATIENCE = 3 };

static char *target_of(const struct thread_activity *thread)
{
    int descriptor = thread->status.has_call ? thread->status.wait.descriptor : -1;
    return descriptor < 0 ? NULL : procfs_descriptor(thread->pid, descriptor);
}

/* A pager, a person or a slow reader of the log. */
static bool awaits_outside(const struct look *look, const struct thread_activity *thread)
{
    g_autofree char *target = target_of(thread);
    return target && g_hash_table_contains(look->settings->outside, target);
}

static bool awaits_armed_timer(const struct thread_activity *thread)
{
    g_autofree char *target = target_of(thread);
    if (g_strcmp0(target, "anon_inode:[timerfd]") != 0)
        return false;
    g_autofree char *name = g_strdup_printf("fdinfo/%d", thread->status.wait.descriptor);
    g_autofree char *state = procfs_read(thread->tid, name, NULL);
    return !state || !strstr(state, "it_value: (0, 0)");
}

/* For a thread that is waited for, any sign of life will do. */
static bool shows_life(const struct look *look, const struct thread_activity *thread)
{
    return thread->woke || thread_is_stopped(thread) ||
           thread->status.wait.stance != STANCE_BLOCKED || awaits_outside(look, thread) ||
           awaits_armed_timer(thread);
}

static bool process_shows_life(const struct look *look, int pid)
{
    /* If it hangs in a teardown of its own, it is the one to be ended. */
    FOR_EACH (struct member, other, look->members)
        if (other->slot.pid == pid && other->stall.under_way &&
            other->slot.started_at > look->member->slot.started_at)
            return true;
    g_autoptr(GPtrArray) threads = activity_of_process(look->activity, pid);
    bool alive = false;
    FOR_EACH (struct thread_activity, thread, threads)
        alive |= shows_life(look, thread);
    return alive;
}

static bool descendants_show_life(const struct look *look, int pid)
{
    g_autoptr(GArray) pids = procfs_descendants(pid);
    bool alive = false;
    for (guint i = 0; i < pids->len; i++)
        alive |= process_shows_life(look, g_array_index(pids, int, i));
    return alive;
}

static bool family_shows_life(const struct look *look, int pid)
{
    return process_shows_life(look, pid) || descendants_show_life(look, pid);
}

static bool pipe_peers_show_life(const struct look *look, const char *pipe)
{
    int own = look->member->slot.pid;
    g_autoptr(GArray) pids = procfs_descendants(getpid());
    for (guint i = 0; i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);
        if (pid != own && process_holds(pid, pipe) &&
            (procfs_parent(pid) == own ? family_shows_life(look, pid)
                                       : process_shows_life(look, pid)))
            return true;
    }
    return false;
}

static bool holds_entry(const struct look *look, int tid)
{
    FOR_EACH (const struct record_entry, entry, record_all(look->record, RECORD_ENTRY))
        if (entry->tid == tid && !(entry->flags & ENTRY_LINGERING))
            return true;
    return false;
}

static bool is_in_one_sleep(const struct look *look, const struct thread_activity *thread)
{
    if (thread->woke_at > look->member->stall.since + SAME_SLEEP_SECONDS)
        return false;
    double left = thread_sleep_left(thread);
    double patience = TIMEOUTS_OF_PATIENCE * look->settings->hang_timeout;
    return left <= fmax(patience, SLEEP_PATIENCE_SECONDS) ||
           (left <= HOLDER_PATIENCE_SECONDS && holds_entry(look, thread->tid));
}

static enum pace judge_bystanders_in(const struct look *look, const GPtrArray *threads, int waiter)
{
    enum pace pace = PACE_STALLED;
    FOR_EACH (struct thread_activity, thread, threads) {
        if (thread->tid == waiter || is_zeromq_thread(thread) ||
            g_hash_table_contains(look->finalizing, GINT_TO_POINTER(thread->tid)))
            continue;
        if (thread->worked || (thread_is_writing(thread) && awaits_outside(look, thread)))
            pace = PACE_MOVING;
        else if (is_in_one_sleep(look, thread))
            pace = best_pace(pace, PACE_EXCUSED);
    }
    return pace;
}

/* Where the waker is not known, it may be any thread or descendant that is at work. */
static enum pace judge_bystanders(const struct look *look, int waiter)
{
    enum pace pace = judge_bystanders_in(look, look->threads, waiter);
    if (pace == PACE_MOVING)
        return pace;
    g_autoptr(GArray) pids = procfs_descendants(look->member->slot.pid);
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GPtrArray) threads =
            activity_of_process(look->activity, g_array_index(pids, int, i));
        pace = best_pace(pace, judge_bystanders_in(look, threads, waiter));
    }
    return pace;
}

/* Whether the wait is one for another process, which shows life. */
static bool awaits_live_process(const struct look *look, const struct thread_activity *thread)
{
    const struct wait *wait = &thread->status.wait;
    if (wait->child > 0)
        return family_shows_life(look, wait->child);
    if (wait->kind == CALL_FUTEX)
        return false;
    g_autofree char *target = target_of(thread);
    if (target && g_str_has_prefix(target, "pipe:"))
        return pipe_peers_show_life(look, target);
    return descendants_show_life(look, thread->pid);
}

static const struct thread_activity *find_awaited(const struct look *look, int tid)
{
    const struct thread_activity *thread = activity_of(look->activity, look->member->slot.pid, tid);
    if (thread)
        return thread;
    /* The holder of a shared lock is in another process. After a fork, a lock may also name the
     * parent's thread, which will never release this copy of it. */
    int owner = procfs_process_of(tid);
    bool is_inherited =
        look->member->slot.kind == SLOT_FORK && owner == look->member->slot.parent_pid;
    return owner && !is_inherited ? activity_of(look->activity, owner, tid) : NULL;
}

/* Inside a finalize call that waits or is retried, the thread's own stirring is no progress. */
static enum pace judge_finalize(const struct look *look, const struct thread_activity *thread,
                                const struct record_teardown *call)
{
    const struct record_owner *owner =
        call ? record_get(look->record, call->owner, RECORD_OWNER) : NULL;
    if (owner && owner->kind == LEDGER_MPI)
        return ranks_judge(look, thread);
    return best_pace(zeromq_judge(look, owner), judge_bystanders(look, thread->tid));
}

/* Python joins a thread by waiting on a lock, so any thread that stirs may be the awaited one. */
static bool may_join_python_thread(const struct look *look, const struct thread_activity *thread)
{
    if (thread->tid != look->member->stall.python_thread || thread->status.wait.kind != CALL_FUTEX)
        return false;
    FOR_EACH (struct thread_activity, other, look->threads)
        if (other->woke && !is_zeromq_thread(other) &&
            !g_hash_table_contains(look->finalizing, GINT_TO_POINTER(other->tid)))
            return true;
    return false;
}

/* For a blocked thread that waits for no thread in particular. */
static enum pace judge_wait(const struct look *look, const struct thread_activity *thread)
{
    if (awaits_zeromq(look, thread))
        return judge_finalize(look, thread, NULL);
    if (awaits_live_process(look, thread) || may_join_python_thread(look, thread))
        return PACE_MOVING;
    return thread->status.wait.child ? PACE_STALLED : judge_bystanders(look, thread->tid);
}

static enum pace judge_thread(const struct look *look, const struct thread_activity *thread)
{
    for (int length = 0; length < MAX_WAIT_CHAIN; length++) {
        const struct record_teardown *call =
            g_hash_table_lookup(look->finalizing, GINT_TO_POINTER(thread->tid));
        if (call || is_in_static_zeromq_term(look, thread))
            return judge_finalize(look, thread, call);
        if (shows_life(look, thread))
            return PACE_MOVING;
        const struct wait *wait = &thread->status.wait;
        int tid = wait->joins ? wait->joins : wait->lock_holder;
        const struct thread_activity *awaited = tid ? find_awaited(look, tid) : NULL;
        if (!awaited)
            return judge_wait(look, thread);
        thread = awaited;
    }
    return PACE_STALLED;
}

/* Closing a database or a JIT is work like any other. These calls only wait. */
static bool only_waits(const struct look *look, const struct record_teardown *teardown)
{
    if (teardown->kind != TEARDOWN_FINALIZE)
        return false;
    const struct record_owner *owner = record_get(look->record, teardown->owner, RECORD_OWNER);
    return !owner || owner->kind == LEDGER_ZMQ || owner->kind == LEDGER_CZMQ ||
           owner->kind == LEDGER_MPI;
}

/* A failed call that nobody has tried again of late was given up. */
static bool retries_go_on(const struct look *look)
{
    struct stall *stall = &look->member->stall;
    uint64_t tries = 0;
    FOR_EACH (const struct record_teardown, teardown, record_all(look->record, RECORD_TEARDOWN))
        tries += teardown->tries;
    if (tries != stall->tries)
        stall->tried_at = now();
    stall->tries = tries;
    return now() < stall->tried_at + fmin(look->settings->hang_timeout / 2, 1);
}

static bool is_entered(const struct look *look, const struct record_teardown *teardown)
{
    FOR_EACH (const struct record_thread, thread, record_all(look->record, RECORD_THREAD))
        if (thread->teardown == record_ref_of(look->record, teardown))
            return true;
    return false;
}

/* The tids (int) of the threads that are in a teardown. */
static GArray *find_teardowns(struct look *look)
{
    GArray *tids = g_array_new(false, false, sizeof(int));
    bool retried = retries_go_on(look);
    FOR_EACH (const struct record_teardown, teardown, record_all(look->record, RECORD_TEARDOWN)) {
        if (teardown->head.inherited || teardown->kind == TEARDOWN_PYTHON ||
            teardown->kind == TEARDOWN_NONE ||
            (teardown->retrying && !retried && !is_entered(look, teardown)))
            continue;
        g_array_append_val(tids, teardown->actor.tid);
        if (only_waits(look, teardown))
            g_hash_table_insert(look->finalizing, GINT_TO_POINTER(teardown->actor.tid),
                                (void *)teardown);
    }
    if (look->member->stall.python_thread)
        g_array_append_val(tids, look->member->stall.python_thread);
    /* With no handler and no thread there is no record, and stdio's flush may still block. */
    if (!look->record && look->member->slot.end == SLOT_END_EXIT)
        g_array_append_val(tids, look->member->slot.pid);
    return tids;
}

enum pace progress_judge(struct member *member, const struct record *record,
                         const GPtrArray *members, const struct watcher_settings *settings)
{
    g_autoptr(GHashTable) finalizing = g_hash_table_new(NULL, NULL);
    struct look look = {member, record,    members, settings, member->stall.activity,
                        NULL,   finalizing};
    g_autoptr(GArray) tids = find_teardowns(&look);
    if (!tids->len)
        return PACE_NO_TEARDOWN;
    g_autoptr(GPtrArray) threads = activity_of_process(look.activity, member->slot.pid);
    look.threads = threads;
    FOR_EACH (struct thread_activity, thread, threads)
        if (thread_is_stopped(thread))
            return PACE_STOPPED;
    enum pace pace = PACE_NO_TEARDOWN;
    for (guint i = 0; i < tids->len && pace != PACE_MOVING; i++) {
        const struct thread_activity *thread =
            activity_of(look.activity, member->slot.pid, g_array_index(tids, int, i));
        if (thread)
            pace = best_pace(pace, judge_thread(&look, thread));
    }
    return pace;
}
