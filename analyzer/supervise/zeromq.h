/* What counts as progress while a thread waits for libzmq. */
#ifndef EXITSAN_ZEROMQ_H
#define EXITSAN_ZEROMQ_H

#include "analyzer/supervise/progress.h"

/* One of libzmq's own, whose reconnecting is no progress. */
bool is_zeromq_thread(const struct thread_activity *thread);

/* Whether it is blocked as a thread is in zmq_ctx_term, or in a receive. */
bool awaits_zeromq(const struct look *look, const struct thread_activity *thread);

/* Whether it was woken inside a zmq_ctx_term that the preload could not hook. */
bool is_in_static_zeromq_term(const struct look *look, const struct thread_activity *thread);

/* Messages that go out, and a finite linger. `context` is null for a static libzmq. */
enum pace zeromq_judge(const struct look *look, const struct record_owner *context);

#endif
