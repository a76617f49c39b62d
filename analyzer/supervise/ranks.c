#include "analyzer/supervise/ranks.h"

enum rank_state { RANK_NOT_MPI, RANK_FREE, RANK_FINALIZING, RANK_IN_CALL };

bool is_other_rank_of(const struct member *member, const struct member *other)
{
    return member->slot.rank >= 0 && other->slot.rank >= 0 && !other->gone && other->has_header &&
           other->slot.rank != member->slot.rank && g_str_equal(other->slot.job, member->slot.job);
}

static enum rank_state session_state(const struct record *record)
{
    enum rank_state state = RANK_NOT_MPI;
    FOR_EACH (const struct record_owner, owner, record_all(record, RECORD_OWNER))
        if (owner->kind == LEDGER_MPI && !owner->head.inherited)
            state = owner->state == OWNER_ENDING ? RANK_FINALIZING : RANK_FREE;
    return state;
}

/* A rank is inside MPI if one thread is, and its main thread does nothing else meanwhile. */
static enum rank_state read_rank(const struct look *look, const struct member *rank,
                                 uint64_t *calls)
{
    struct record *record = record_open(rank->record_path, NULL);
    enum rank_state state = session_state(record);
    int pid = rank->slot.pid;
    const struct thread_activity *main_thread = activity_of(look->activity, pid, pid);
    bool inside = false;
    bool main_is_held =
        main_thread && !main_thread->woke && main_thread->status.wait.stance == STANCE_BLOCKED;
    FOR_EACH (const struct record_thread, thread, record_all(record, RECORD_THREAD)) {
        *calls += thread->library_calls;
        inside |= thread->library_call != 0;
        main_is_held |= thread->library_call && thread->actor.tid == pid;
    }
    g_clear_pointer(&record, record_free);
    if (state != RANK_NOT_MPI && main_thread && thread_is_stopped(main_thread))
        return RANK_FREE;
    return state == RANK_FREE && inside && main_is_held ? RANK_IN_CALL : state;
}

enum pace ranks_judge(const struct look *look, const struct thread_activity *thread)
{
    struct member *member = look->member;
    int counts[RANK_IN_CALL + 1] = {0};
    uint64_t calls = 0;
    FOR_EACH (struct member, other, look->members)
        if (is_other_rank_of(member, other))
            counts[read_rank(look, other, &calls)]++;
    bool entered_more = calls != member->stall.rank_calls;
    member->stall.rank_calls = calls;

    /* A rank on another host, or a job of unknown size, allows no verdict. */
    int others = member->slot.rank < 0 ? 0 : member->slot.world_size - 1;
    if (entered_more || counts[RANK_FREE] ||
        counts[RANK_FINALIZING] + counts[RANK_IN_CALL] != others)
        return PACE_MOVING;
    /* With every rank in MPI_Finalize, one may be slow in a callback of its own. */
    bool is_blocked = !thread->woke && thread->status.wait.stance == STANCE_BLOCKED;
    return counts[RANK_IN_CALL] || (!others && is_blocked) ? PACE_STALLED : PACE_MOVING;
}
