/* Tells from a blocked system call whether its thread will wake by itself. */
#ifndef EXITSAN_LINUX_WAITS_H
#define EXITSAN_LINUX_WAITS_H

#include "preload/include/record_format.h"

#include <sys/syscall.h>

/* `number` is one of the CPU that this is compiled for. */
static inline enum stance linux_wait_stance(long number, const uint64_t arguments[6])
{
    switch (number) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall: /* only calls with a deadline are restarted this way */
        return STANCE_TIMED;
    case SYS_futex:
    case SYS_semtimedop:
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2:
#endif
        return arguments[3] ? STANCE_TIMED : STANCE_BLOCKED;
    case SYS_ppoll:
    case SYS_rt_sigtimedwait:
        return arguments[2] ? STANCE_TIMED : STANCE_BLOCKED;
    case SYS_pselect6:
    case SYS_mq_timedreceive:
    case SYS_io_getevents:
#ifdef SYS_select
    case SYS_select:
#endif
        return arguments[4] ? STANCE_TIMED : STANCE_BLOCKED;
    case SYS_epoll_pwait:
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
        return (int)arguments[3] >= 0 ? STANCE_TIMED : STANCE_BLOCKED;
#ifdef SYS_poll
    case SYS_poll:
        return (int)arguments[2] >= 0 ? STANCE_TIMED : STANCE_BLOCKED;
#endif
    default:
        return STANCE_BLOCKED;
    }
}

#endif
