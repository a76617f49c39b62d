#include "analyzer/supervise/zeromq.h"

#include "analyzer/load/live.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { SCAN_CHUNK_WORDS = 1 << 13, MAX_SCAN_BYTES = 1 << 30 };
#define SCAN_AFTER_SECONDS 0.3

bool is_zeromq_thread(const struct thread_activity *thread)
{
    return g_str_has_prefix(thread->status.name, "ZMQbg/");
}

bool awaits_zeromq(const struct look *look, const struct thread_activity *thread)
{
    const struct wait *wait = &thread->status.wait;
    if (wait->kind != CALL_POLL || wait->stance != STANCE_BLOCKED || wait->descriptor < 0)
        return false;
    g_autofree char *target = procfs_descriptor(thread->pid, wait->descriptor);
    FOR_EACH (struct thread_activity, other, look->threads)
        if (is_zeromq_thread(other))
            return g_strcmp0(target, "anon_inode:[eventfd]") == 0;
    return false;
}

bool is_in_static_zeromq_term(const struct look *look, const struct thread_activity *thread)
{
    if (!thread->woke || !awaits_zeromq(look, thread))
        return false;
    struct symbols *symbols = look->settings->symbols;
    struct snapshot *snapshot =
        snapshot_take(thread->pid, SNAPSHOT_ASKED, METHOD_WITHOUT_STOPPING, symbols, NULL);
    const struct standing *standing = snapshot ? snapshot_find_thread(snapshot, thread->tid) : NULL;
    bool found = false;
    for (guint i = 0; standing && !found && i < standing->trace->len; i++) {
        const struct symbol *function =
            symbols_find(symbols, g_array_index(standing->trace, struct address, i));
        found = function && (g_str_equal(function->name, "zmq_ctx_term") ||
                             g_str_equal(function->name, "zmq::ctx_t::terminate"));
    }
    g_clear_pointer(&snapshot, snapshot_free);
    return found;
}

/* From outside, an I/O thread that reconnects looks the same whatever the linger. What differs is
 * its list of timers: a finite linger is a node {expiry in milliseconds on the monotonic clock,
 * the session, session_base_t::linger_timer_id}. A chance match only delays a verdict. */
static double latest_linger_in(const uint64_t *words, size_t count)
{
    enum { LINGER_TIMER_ID = 0x20, LOWEST_ADDRESS = 1 << 16 };
    uint64_t now_ms = (uint64_t)(now() * 1000), latest_ms = 0;
    /* In std::multimap, the node's three links come first. */
    for (size_t i = 3; i + 2 < count; i++) {
        const uint64_t *links = words + i - 3, expiry_ms = words[i], session = words[i + 1];
        if ((uint32_t)words[i + 2] == LINGER_TIMER_ID && expiry_ms > now_ms &&
            expiry_ms - now_ms <= INT32_MAX && session >= LOWEST_ADDRESS &&
            session % sizeof session == 0 &&
            (links[0] | links[1] | links[2]) % sizeof session == 0 &&
            session / INT32_MAX != expiry_ms / INT32_MAX)
            latest_ms = MAX(latest_ms, expiry_ms);
    }
    return (double)latest_ms / 1000;
}

static double latest_linger_between(int memory, uint64_t start, uint64_t end)
{
    enum { NODE_WORDS = 6 };
    uint64_t words[SCAN_CHUNK_WORDS];
    double latest = 0;
    for (uint64_t at = start; at < end; at += (SCAN_CHUNK_WORDS - NODE_WORDS) * sizeof *words) {
        ssize_t size = pread(memory, words, MIN(end - at, sizeof words), (off_t)at);
        if (size > 0)
            latest = fmax(latest, latest_linger_in(words, (size_t)size / sizeof *words));
    }
    return latest;
}

/* When the last finite linger ends; INFINITY if the heap cannot be searched. */
static double find_linger_end(const struct thread_activity *thread)
{
    g_autofree char *maps = procfs_read(thread->tid, "maps", NULL);
    int memory = maps ? procfs_open_memory(thread->tid) : -1;
    if (memory < 0)
        return INFINITY;
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    double latest = now();
    uint64_t scanned = 0;
    for (char **line = lines; *line && **line && isfinite(latest); line++) {
        char *rest = NULL;
        uint64_t start = g_ascii_strtoull(*line, &rest, 16),
                 end = g_ascii_strtoull(rest + 1, &rest, 16);
        if (!g_str_has_prefix(rest, " rw-p") || strchr(rest, '/'))
            continue;
        scanned += end - start;
        latest = scanned > MAX_SCAN_BYTES ? INFINITY
                                          : fmax(latest, latest_linger_between(memory, start, end));
    }
    close(memory);
    return latest;
}

static double linger_end(const struct look *look, const struct record_owner *context,
                         const struct thread_activity *waiting_io_thread)
{
    struct stall *stall = &look->member->stall;
    if (!context) {
        if (!stall->linger_until && waiting_io_thread && now() > stall->since + SCAN_AFTER_SECONDS)
            stall->linger_until = find_linger_end(waiting_io_thread);
        if (!stall->linger_until)
            return waiting_io_thread ? INFINITY : 0;
        return stall->linger_until;
    }
    double end = 0;
    FOR_EACH (const struct record_entry, entry, record_all(look->record, RECORD_ENTRY)) {
        const struct record_entry_detail *detail = record_entry_detail(entry);
        if (entry->flags & ENTRY_LINGERING && detail && detail->linger_ms > 0 &&
            (context->kind != LEDGER_ZMQ || entry->owner == record_ref_of(look->record, context)))
            end = fmax(end, stall->since + detail->linger_ms / 1000.0);
    }
    return end;
}

enum pace zeromq_judge(const struct look *look, const struct record_owner *context)
{
    const struct thread_activity *waiting_io_thread = NULL;
    FOR_EACH (struct thread_activity, thread, look->threads) {
        if (!g_str_has_prefix(thread->status.name, "ZMQbg/IO"))
            continue;
        /* Reconnecting needs a timer. With none set, only traffic wakes it. */
        if (!context && thread->woke && thread->status.wait.stance == STANCE_BLOCKED)
            return PACE_MOVING;
        if (thread->status.wait.stance != STANCE_BLOCKED)
            waiting_io_thread = thread;
    }
    return now() < linger_end(look, context, waiting_io_thread) ? PACE_EXCUSED : PACE_STALLED;
}
