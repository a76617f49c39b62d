/* Tells what a thread waits for from the system call that it is blocked in. */
#ifndef EXITSAN_BLOCKED_CALL_H
#define EXITSAN_BLOCKED_CALL_H

#include "analyzer/load/memory.h"
#include "preload/include/record_format.h"

enum { NO_CALL = -1 };

struct blocked_call {
    long number; /* NO_CALL for a thread that is stopped outside any */
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t sp, pc;
};

struct wait {
    enum call_kind kind;
    enum stance stance;
    uint64_t futex;  /* the address that it waits on, or 0 */
    int joins;       /* the tid that it is joining, or 0 */
    int lock_holder; /* the tid that holds the mutex or rwlock that it waits for, or 0 */
    int child;       /* the pid that it waits for; -1 is any child; or 0 */
    int descriptor;  /* what it reads or writes, or the only one that it polls; or -1 */
    bool resumes;    /* after a stop by ptrace it goes on unnoticed: no EINTR, no short count */
};

struct wait blocked_call_decode(const struct blocked_call *call, const struct memory *memory);

#endif
