#include "analyzer/supervise/activity.h"

#include <linux/futex.h>
#include <math.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A ticker runs for some tens of microseconds at each tick. Work is a long burst, a fair share of a
 * core in shorter ones, or a large share however it is cut. */
#define LONG_BURST 2e-3
#define SHORT_BURST 2e-4
#define FAIR_SHARE 0.05
#define LARGE_SHARE 0.4
enum { COUNTER_BYTES = 8 };

struct activity {
    GHashTable *threads; /* tid -> struct thread_activity */
    unsigned round;
};

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double read_clock(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return seconds_of(time);
}

double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

struct activity *activity_new(void)
{
    struct activity *activity = g_new0(struct activity, 1);
    activity->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return activity;
}

void activity_free(struct activity *activity)
{
    g_hash_table_unref(activity->threads);
    g_free(activity);
}

static gboolean was_passed_over(void *tid G_GNUC_UNUSED, void *thread, void *activity)
{
    return ((struct thread_activity *)thread)->round != ((struct activity *)activity)->round;
}

void activity_begin_round(struct activity *activity)
{
    g_hash_table_foreach_remove(activity->threads, was_passed_over, activity);
    activity->round++;
}

static bool computed(const struct thread_activity *before, const struct thread_activity *after)
{
    uint64_t waits = after->counters.waits - before->counters.waits;
    double cpu = (double)(after->counters.cpu_ns - before->counters.cpu_ns) / 1e9;
    double burst = cpu / (double)MAX(waits, 1), share = cpu / (after->seen_at - before->seen_at);
    /* On a busy machine, a thread may wait for a core or a disk through a whole round. */
    bool held_up =
        !waits && strchr("RD", before->status.state) && strchr("RD", after->status.state);
    return held_up || burst >= LONG_BURST || (burst >= SHORT_BURST && share >= FAIR_SHARE) ||
           share >= LARGE_SHARE;
}

static bool moved_data(const struct thread_activity *before, const struct thread_activity *after)
{
    uint64_t bytes = after->counters.bytes - before->counters.bytes;
    uint64_t transfers = after->counters.transfers - before->counters.transfers;
    /* A timerfd or an eventfd yields its counter, which is no data. */
    if (bytes % COUNTER_BYTES || bytes > COUNTER_BYTES * transfers)
        return true;
    /* send and recv are not counted, but a thread that blocks in one wakes for nothing else. */
    if (!after->woke || after->status.wait.kind != CALL_TRANSFER ||
        after->status.wait.stance != STANCE_BLOCKED)
        return false;
    g_autofree char *target = procfs_descriptor(after->pid, after->status.wait.descriptor);
    return target && !g_str_has_prefix(target, "anon_inode:");
}

const struct thread_activity *activity_of(struct activity *activity, int pid, int tid)
{
    struct thread_activity *known = g_hash_table_lookup(activity->threads, GINT_TO_POINTER(tid));
    if (known && known->round == activity->round)
        return known;
    struct thread_activity seen = {.pid = pid, .tid = tid, .round = activity->round};
    if (!procfs_thread_status(pid, tid, &seen.status) || strchr("ZX", seen.status.state))
        return NULL;
    seen.counters = procfs_thread_counters(pid, tid, &seen.status);
    seen.seen_at = now();
    seen.woke = !known || strchr("RD", seen.status.state) ||
                memcmp(&seen.counters, &known->counters, sizeof seen.counters) != 0;
    seen.worked = !known || computed(known, &seen) || moved_data(known, &seen);
    seen.woke_at = seen.woke ? seen.seen_at : known->woke_at;
    known = g_memdup2(&seen, sizeof seen);
    g_hash_table_insert(activity->threads, GINT_TO_POINTER(tid), known);
    return known;
}

GPtrArray *activity_of_process(struct activity *activity, int pid)
{
    GPtrArray *threads = g_ptr_array_new();
    g_autoptr(GArray) tids = procfs_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        const struct thread_activity *thread =
            activity_of(activity, pid, g_array_index(tids, int, i));
        if (thread)
            g_ptr_array_add(threads, (void *)thread);
    }
    return threads;
}

bool thread_is_stopped(const struct thread_activity *thread)
{
    return thread->status.state == 'T' || thread->status.state == 't';
}

bool thread_is_writing(const struct thread_activity *thread)
{
    long call = thread->status.call.number;
    return thread->status.has_call && (call == SYS_write || call == SYS_writev);
}

static double read_time(const struct thread_activity *thread, uint64_t address)
{
    struct timespec time;
    return procfs_read_memory(thread->tid, address, &time, sizeof time) ? seconds_of(time)
                                                                        : INFINITY;
}

double thread_sleep_left(const struct thread_activity *thread)
{
    if (!thread->status.has_call || thread->status.wait.stance != STANCE_TIMED)
        return INFINITY;
    const uint64_t *arguments = thread->status.call.arguments;
    switch (thread->status.call.number) {
    case SYS_clock_nanosleep:
        return read_time(thread, arguments[2]) -
               (arguments[1] & TIMER_ABSTIME ? read_clock((clockid_t)arguments[0]) : 0);
    case SYS_futex:
        if (((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT)
            return read_time(thread, arguments[3]);
        return read_time(thread, arguments[3]) -
               read_clock(arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC);
    case SYS_nanosleep:
        return read_time(thread, arguments[0]);
    case SYS_pselect6:
        return read_time(thread, arguments[4]);
    default:
        return INFINITY;
    }
}
