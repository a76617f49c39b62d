#include "analyzer/supervise/interpreter.h"

#include "analyzer/load/live.h"
#include "analyzer/load/slots.h"

#include <string.h>

#define IDLE_SECONDS 0.25
/* An interpreter that blocks again and again costs at most a twentieth of a core. */
enum { REST_PER_SNAPSHOT = 20 };

static const char *function_at(const struct standing *thread, guint depth, struct symbols *symbols)
{
    const struct symbol *symbol =
        symbols_find(symbols, g_array_index(thread->trace, struct address, depth));
    return symbol ? symbol->name : NULL;
}

/* Py_FinalizeEx first calls the method threading._shutdown, which waits for the threads that are no
 * daemons: a server may spend its life there. Exit handlers are called as plain objects. */
static bool may_await_threads(const struct standing *thread, guint finalize_depth,
                              struct symbols *symbols)
{
    for (guint depth = finalize_depth; depth-- > 0;) {
        const char *function = function_at(thread, depth, symbols);
        if (!function)
            continue;
        if (strstr(function, "Method") || strstr(function, "thread_shutdown"))
            return true;
        if (strstr(function, "Vectorcall") || strstr(function, "vectorcall") ||
            g_str_has_prefix(function, "_PyEval"))
            return depth + 1 == finalize_depth;
        return false;
    }
    return true;
}

/* From 3.13, Py_FinalizeEx may only jump to the function that does the work. */
static bool is_finalize(const char *function)
{
    return function &&
           (strcmp(function, "Py_FinalizeEx") == 0 || g_str_has_prefix(function, "_Py_Finalize"));
}

static bool is_finalizing(const struct snapshot *snapshot, int tid, bool past_threads,
                          struct symbols *symbols)
{
    const struct standing *thread = snapshot_find_thread(snapshot, tid);
    for (guint depth = 0; thread && depth < thread->trace->len; depth++)
        if (is_finalize(function_at(thread, depth, symbols)))
            return past_threads || snapshot->threads->len == 1 ||
                   !may_await_threads(thread, depth, symbols);
    return false;
}

/* The preload sees the later part of finalization begin, though not end. */
static int finalizing_thread(const struct record *record)
{
    int tid = 0;
    FOR_EACH (const struct record_teardown, teardown, record_all(record, RECORD_TEARDOWN))
        if (teardown->kind == TEARDOWN_PYTHON && !teardown->head.inherited)
            tid = teardown->actor.tid;
    return tid;
}

void interpreter_update(struct member *member, const struct record *record, struct symbols *symbols)
{
    struct stall *stall = &member->stall;
    int pid = member->slot.pid, seen_tid = finalizing_thread(record);
    const struct thread_activity *thread =
        activity_of(stall->activity, pid, seen_tid ? seen_tid : pid);
    if (!thread || thread->woke) {
        stall->python_thread = 0;
        return;
    }
    /* One look tells where it stands until it next wakes. */
    double began_at = now();
    if (thread->status.wait.stance != STANCE_BLOCKED ||
        stall->python_checked_at > thread->woke_at || began_at < thread->woke_at + IDLE_SECONDS ||
        began_at < stall->python_next_check_at)
        return;
    struct snapshot *snapshot =
        slot_is_alive(&member->slot)
            ? snapshot_take(pid, SNAPSHOT_ASKED, METHOD_WITHOUT_STOPPING, symbols, NULL)
            : NULL;
    if (snapshot && is_finalizing(snapshot, thread->tid, seen_tid, symbols))
        stall->python_thread = thread->tid;
    g_clear_pointer(&snapshot, snapshot_free);
    stall->python_checked_at = now();
    stall->python_next_check_at = now() + REST_PER_SNAPSHOT * (now() - began_at);
}
