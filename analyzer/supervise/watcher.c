#include "analyzer/supervise/watcher.h"

#include "analyzer/load/live.h"
#include "analyzer/load/slots.h"
#include "analyzer/load/snapshot_file.h"
#include "analyzer/supervise/obstacle.h"
#include "analyzer/supervise/ranks.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* A shorter look at a teardown says nothing of its pace. */
#define PACE_KNOWN_SECONDS 0.5

struct watcher {
    const struct watcher_settings *settings;
    struct run_file *run;
    struct roster *roster;
    bool has_polled;
    double stopping_at;
    bool command_was_parked;
    int parked_status;
    GError *failure;
};

struct watcher *watcher_new(const struct watcher_settings *settings, struct run_file *run)
{
    struct watcher *watcher = g_new0(struct watcher, 1);
    watcher->settings = settings;
    watcher->run = run;
    watcher->roster = roster_new(settings->folder, run->token);
    return watcher;
}

static const GPtrArray *refresh(struct watcher *watcher)
{
    watcher->has_polled = true;
    return roster_refresh(watcher->roster);
}

static bool is_verified(const struct member *member)
{
    return !member->gone && !member->ended_by_us && slot_is_alive(&member->slot);
}

static void save_snapshot(struct watcher *watcher, struct member *member,
                          enum snapshot_reason reason, double seconds)
{
    /* ptrace makes some calls fail with EINTR, so it is kept for a process that is to be ended. */
    bool is_last =
        reason == SNAPSHOT_HANG || reason == SNAPSHOT_TIMEOUT || reason == SNAPSHOT_ASKED;
    g_autoptr(GError) error = NULL;
    struct snapshot *snapshot =
        snapshot_take(member->slot.pid, reason, is_last ? METHOD_ANY : METHOD_WITHOUT_STOPPING,
                      watcher->settings->symbols, &error);
    if (!snapshot && !is_last)
        return;
    if (!snapshot) {
        snapshot = snapshot_new(reason);
        g_ptr_array_add(snapshot->gaps, g_strdup(error->message));
    }
    snapshot->seconds = seconds;
    snapshot_save(snapshot, member->snapshot_path, watcher->failure ? NULL : &watcher->failure);
    snapshot_free(snapshot);
    member->has_snapshot = true;
    member->snapshot_reason = reason;
    member->snapshot_shows_stall = seconds >= STALL_SECONDS;
}

static void drop_snapshot(struct member *member)
{
    unlink(member->snapshot_path);
    member->has_snapshot = false;
}

static bool has_snapshot_for(const struct member *member, enum snapshot_reason reason)
{
    return member->has_snapshot && member->snapshot_reason == reason;
}

static void end_process(struct member *member)
{
    if (is_verified(member))
        kill(member->slot.pid, SIGKILL);
    member->ended_by_us = true;
}

static void end_hang(struct watcher *watcher, struct member *member, const GPtrArray *members)
{
    if (member->has_header && member->header.threads_parked) {
        /* --provoke holds a thread that exit waits for, so the hang is of our making. */
        drop_snapshot(member);
        if (member->slot.pid == watcher->run->pid) {
            watcher->command_was_parked = true;
            watcher->parked_status = member->header.exit_status;
        }
    } else {
        save_snapshot(watcher, member, SNAPSHOT_HANG, now() - member->stall.since);
        FOR_EACH (struct member, other, members)
            if (is_other_rank_of(member, other) && is_verified(other))
                save_snapshot(watcher, other, SNAPSHOT_ASKED, 0);
        watcher->run->hung = true;
    }
    end_process(member);
}

static bool is_request_to_end(int signal)
{
    return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP ||
           signal == SIGQUIT || signal == SIGALRM;
}

static bool was_just_asked(const struct watcher *watcher)
{
    return watcher->stopping_at && now() < watcher->stopping_at + STALL_SECONDS;
}

/* A snapshot that was taken in case the process is killed says nothing if it ended by itself. */
static void settle_snapshot(const struct watcher *watcher, struct member *member)
{
    if (!has_snapshot_for(member, SNAPSHOT_STALL) && !has_snapshot_for(member, SNAPSHOT_STOPPING))
        return;
    const struct record_slot *slot = &member->slot;
    bool was_killed = slot->end == SLOT_END_UNKNOWN ||
                      (slot->end == SLOT_END_SIGNAL && is_request_to_end(slot->status));
    int status = watcher->run->wait_status;
    if (slot->pid == watcher->run->pid && watcher->run->complete && slot->end != SLOT_END_EXEC)
        was_killed = WIFSIGNALED(status) && is_request_to_end(WTERMSIG(status));
    /* A handler that answers the request with _exit does not undo the hang. */
    bool hung_until_asked =
        member->snapshot_shows_stall && was_just_asked(watcher) && slot->status != 0;
    if (!was_killed && !hung_until_asked)
        drop_snapshot(member);
}

static bool snapshot_is_outdated(const struct watcher *watcher, const struct member *member)
{
    if (has_snapshot_for(member, SNAPSHOT_STOPPING))
        return !was_just_asked(watcher) && member->stall.moved;
    return has_snapshot_for(member, SNAPSHOT_STALL) && member->stall.moved;
}

static bool needs_stall_snapshot(const struct member *member)
{
    return !member->has_snapshot ||
           (has_snapshot_for(member, SNAPSHOT_STOPPING) && !member->snapshot_shows_stall);
}

static void watch_member(struct watcher *watcher, struct member *member, const GPtrArray *members)
{
    /* Being killed stirs a process too, so progress counts only once it has outlived a poll. */
    if (snapshot_is_outdated(watcher, member) && is_verified(member))
        drop_snapshot(member);
    stall_update(member, members, watcher->settings);

    double limit = watcher->settings->hang_timeout;
    if (limit > 0 && stall_exceeds(&member->stall, limit) && is_verified(member))
        end_hang(watcher, member, members);
    else if (stall_exceeds(&member->stall, STALL_SECONDS) && needs_stall_snapshot(member) &&
             is_verified(member))
        save_snapshot(watcher, member, SNAPSHOT_STALL, now() - member->stall.since);
}

void watcher_poll(struct watcher *watcher)
{
    const GPtrArray *members = refresh(watcher);
    FOR_EACH (struct member, member, members) {
        if (member->gone)
            settle_snapshot(watcher, member);
        else if (!member->ended_by_us)
            watch_member(watcher, member, members);
    }
}

static bool is_known_to_progress(const struct stall *stall)
{
    return stall->under_way && !stall->stalled && now() > stall->began_at + PACE_KNOWN_SECONDS;
}

void watcher_note_stopping(struct watcher *watcher)
{
    /* `timeout` and the like send their signal twice. */
    if (was_just_asked(watcher))
        return;
    const GPtrArray *members = refresh(watcher);
    FOR_EACH (struct member, member, members) {
        const struct stall *stall = &member->stall;
        if (member->gone)
            settle_snapshot(watcher, member);
        else if (!is_known_to_progress(stall) && !has_snapshot_for(member, SNAPSHOT_ASKED) &&
                 is_verified(member))
            save_snapshot(watcher, member, SNAPSHOT_STOPPING,
                          stall->stalled ? now() - stall->since : 0);
    }
    watcher->stopping_at = now();
}

void watcher_time_out(struct watcher *watcher, double seconds)
{
    const GPtrArray *members = refresh(watcher);
    FOR_EACH (struct member, member, members)
        if (member->gone)
            settle_snapshot(watcher, member);
        else if (is_verified(member))
            save_snapshot(watcher, member, SNAPSHOT_TIMEOUT, seconds);
    g_autoptr(GArray) family = procfs_descendants(watcher->run->pid);
    for (guint i = 0; i < family->len; i++) {
        struct member *child = roster_adopt(watcher->roster, g_array_index(family, int, i));
        if (child)
            save_snapshot(watcher, child, SNAPSHOT_TIMEOUT, seconds);
    }
    /* Parents die first, so that none reacts to its child's death. Descent from our own child
     * vouches for those that have no slot. */
    g_autoptr(GArray) survivors = procfs_descendants(watcher->run->pid);
    kill(watcher->run->pid, SIGKILL);
    for (guint i = 0; i < survivors->len; i++)
        kill(g_array_index(survivors, int, i), SIGKILL);
    FOR_EACH (struct member, member, members)
        end_process(member);
    watcher->run->timed_out = true;
}

bool watcher_finish(struct watcher *watcher, GError **error)
{
    struct run_file *run = watcher->run;
    if (watcher->command_was_parked)
        run->wait_status = W_EXITCODE(watcher->parked_status & 0xff, 0);
    const GPtrArray *members = watcher->has_polled ? refresh(watcher) : NULL;
    FOR_EACH (struct member, member, members) {
        if (!is_verified(member))
            settle_snapshot(watcher, member);
        else if (snapshot_is_outdated(watcher, member) || has_snapshot_for(member, SNAPSHOT_STALL))
            drop_snapshot(member); /* it outlives the command, and may yet finish */
    }
    if (!roster_has_seen(watcher->roster, run->pid))
        run->obstacle = preload_obstacle(run->command[0]);
    bool sound = !watcher->failure;
    if (!sound)
        g_propagate_error(error, watcher->failure);
    roster_free(watcher->roster);
    g_free(watcher);
    return sound;
}
