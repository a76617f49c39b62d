/* Writes down each use of something that is, or may be, dead. Repeats share one entry. */
#ifndef EXITSAN_TOUCHES_H
#define EXITSAN_TOUCHES_H

#include "preload/core/graves.h"

/* Fills in the times and the place; `actor` too, unless its tid is set. Null if it was dropped. */
struct record_touch *touch_note(struct record_touch touch);

struct record_touch *touch_grave(enum touch_action action, enum lock_kind lock, uintptr_t address,
                                 const struct grave *grave, record_ref stack);

/* Notes a touch if `address` is in a grave, or in static storage once a destructor has begun. */
bool touch_address(enum touch_action action, uintptr_t address, record_ref stack);

/* A call failed with EFAULT on this buffer. It counts only if the thread then dies, before the same
 * call site has worked again. */
bool touches_call_refused(const void *buffer, size_t size, uintptr_t caller);
extern THREAD_LOCAL uintptr_t touches_refused_caller;
void touches_call_recovered(void);
void touches_thread_fails(void);

#endif
