/* What the core tells --provoke. Without that option each of these returns at once. */
#ifndef EXITSAN_PROVOKE_H
#define EXITSAN_PROVOKE_H

#include "preload/platform/platform.h"

struct condvar_wait;

/* memory: the guards of function-local statics. */

void provoke_destructor_registered(const void *object, uintptr_t caller);
void provoke_object_destroyed(const void *object);
/* Writes down what the watchpoints have seen, and takes them away. */
void provoke_end_watch(bool on_any_thread);

/* threads: holds the tearing-down thread back while the others run into what it has destroyed. */

void provoke_before_handler(const void *object);
void provoke_after_handler(const struct record_handler *handler);
void provoke_after_free(void);
/* A finalize call has returned, or dlclose has unmapped something. */
void provoke_after_teardown(const struct record_teardown *teardown);
void provoke_after_lock_destroyed(const void *lock);
/* The only pause in which clocks move. */
void provoke_after_exit(void);

int provoke_condvar_wait(const struct condvar_wait *wait, uintptr_t caller);

/* The calling thread is dying during another's teardown, after its time was bent. */
bool provoke_may_have_killed(void);
/* For one that calls exit, which in mid-life may be its job: holds it until its true time has come,
 * and gives false if it may then go on. */
bool provoke_exit_is_premature(void);
/* Ends the calling thread alone, so that exit can finish with the status that it was given. */
_Noreturn void provoke_park(void);

#endif
