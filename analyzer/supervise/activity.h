/* Tells what threads have done between one round of looks and the next, from /proc's counters. */
#ifndef EXITSAN_ACTIVITY_H
#define EXITSAN_ACTIVITY_H

#include "analyzer/load/procfs.h"

/* Seconds on the monotonic clock. */
double now(void);

/* A thread that is seen for the first time is taken to have done everything. */
struct thread_activity {
    int pid, tid;
    struct thread_status status;
    bool woke;
    bool worked; /* it computed or moved data, which is more than an idle ticker does */
    double woke_at;

    struct thread_counters counters;
    double seen_at;
    unsigned round;
};

struct activity;
struct activity *activity_new(void);
void activity_free(struct activity *activity);

/* Starts a round, and forgets the threads that the last one did not look at. */
void activity_begin_round(struct activity *activity);

/* Null if the thread is gone. Valid for this round. */
const struct thread_activity *activity_of(struct activity *activity, int pid, int tid);
/* struct thread_activity, for each live thread. The caller frees the array. */
GPtrArray *activity_of_process(struct activity *activity, int pid);

bool thread_is_stopped(const struct thread_activity *thread);
bool thread_is_writing(const struct thread_activity *thread);
/* How long its sleep or timed wait may yet last, at most; INFINITY if that is not known. */
double thread_sleep_left(const struct thread_activity *thread);

#endif
