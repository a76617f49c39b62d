#include "analyzer/supervise/stall.h"

#include "analyzer/load/slots.h"
#include "analyzer/supervise/interpreter.h"
#include "analyzer/supervise/progress.h"

/* Looking at a large process is slow, so it is done less often. */
enum { REST_PER_LOOK = 4 };
/* After a deadline, whatever waited for it needs a moment to go on. */
#define GRACE_SECONDS 0.5
/* Time in which we ourselves were stopped or starved says nothing of the program. */
#define ABSENCE_SECONDS 3.0

void stall_deinit(struct stall *stall)
{
    g_clear_pointer(&stall->activity, activity_free);
}

static void restart_clock(struct stall *stall)
{
    stall->since = now();
    stall->linger_until = 0;
}

static enum pace judge(struct member *member, const GPtrArray *members,
                       const struct watcher_settings *settings)
{
    struct stall *stall = &member->stall;
    bool counts_teardowns = member->has_header && member->header.teardowns;
    if (!counts_teardowns && member->slot.end != SLOT_END_EXIT &&
        !(member->slot.flags & SLOT_PYTHON))
        return PACE_NO_TEARDOWN;
    if (!stall->activity)
        stall->activity = activity_new();
    activity_begin_round(stall->activity);
    if (counts_teardowns && member->header.progress != stall->progress) {
        stall->progress = member->header.progress;
        return PACE_MOVING;
    }
    struct record *record = counts_teardowns ? record_open(member->record_path, NULL) : NULL;
    if (member->slot.flags & SLOT_PYTHON)
        interpreter_update(member, record, settings->symbols);
    enum pace pace = progress_judge(member, record, members, settings);
    g_clear_pointer(&record, record_free);
    return pace;
}

void stall_update(struct member *member, const GPtrArray *members,
                  const struct watcher_settings *settings)
{
    struct stall *stall = &member->stall;
    double look_began_at = now();
    if (look_began_at < stall->next_look_at)
        return;
    if (!stall->under_way || look_began_at > stall->next_look_at + ABSENCE_SECONDS)
        restart_clock(stall);
    enum pace pace = judge(member, members, settings);
    if (!stall->under_way)
        stall->began_at = look_began_at;
    stall->under_way = pace != PACE_NO_TEARDOWN;
    stall->stalled = pace == PACE_STALLED;
    stall->moved = pace == PACE_MOVING || pace == PACE_NO_TEARDOWN;
    if (pace == PACE_EXCUSED)
        stall->excused_at = now();
    else if (pace != PACE_STALLED)
        restart_clock(stall);
    stall->looked_at = now();
    stall->next_look_at = now() + REST_PER_LOOK * MIN(now() - look_began_at, GRACE_SECONDS / 2);
}

bool stall_exceeds(const struct stall *stall, double seconds)
{
    return stall->stalled && stall->looked_at >= stall->since + seconds &&
           stall->looked_at >= stall->excused_at + GRACE_SECONDS;
}
