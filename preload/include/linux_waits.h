/* The system calls in which Linux blocks a thread, and which argument of each is its time limit.
 * The numbers are written out, since a core file may come from the other CPU. */
#ifndef EXITSAN_LINUX_WAITS_H
#define EXITSAN_LINUX_WAITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum call_numbering { NUMBERING_X86_64, NUMBERING_AARCH64, NUMBERINGS };

enum call_kind {
    CALL_NONE,
    CALL_FUTEX, /* a join, a lock, a condition variable or a semaphore */
    CALL_SLEEP,
    CALL_POLL,     /* poll, select, epoll_wait and their variants */
    CALL_TRANSFER, /* a call on one descriptor: read, write, accept, connect, flock */
    CALL_CHILD,
    CALL_SIGNAL,
    CALL_OTHER,
};

enum call_quirk {
    QUIRK_NONE,
    QUIRK_POLLFDS, /* it takes an array of struct pollfd */
    QUIRK_WAITID,  /* the pid follows a type of id */
    QUIRK_RESTART, /* restart_syscall, as which a call with a deadline goes on after a stop */
};

/* -1 is a call that the CPU lacks, or an argument that the call lacks. */
struct linux_call {
    short numbers[NUMBERINGS];
    enum call_kind kind;
    signed char timespec, milliseconds; /* which argument is the time limit */
    bool resumes;                       /* signal(7) lists the calls that do not */
    enum call_quirk quirk;
};

enum { LINUX_FUTEX_ROW, LINUX_SLEEP_ROW, LINUX_POLL_ROW };

static const struct linux_call blocking_calls[] = {
    [LINUX_FUTEX_ROW] = {{202, 98}, CALL_FUTEX, 3, -1, true, QUIRK_NONE},
    [LINUX_SLEEP_ROW] = {{230, 115}, CALL_SLEEP, 2, -1, true, QUIRK_NONE}, /* clock_nanosleep */
    [LINUX_POLL_ROW] = {{7, -1}, CALL_POLL, -1, 2, true, QUIRK_POLLFDS},
    {{35, 101}, CALL_SLEEP, 0, -1, true, QUIRK_NONE},       /* nanosleep */
    {{271, 73}, CALL_POLL, 2, -1, true, QUIRK_POLLFDS},     /* ppoll */
    {{23, -1}, CALL_POLL, 4, -1, true, QUIRK_NONE},         /* select */
    {{270, 72}, CALL_POLL, 4, -1, true, QUIRK_NONE},        /* pselect6 */
    {{232, -1}, CALL_POLL, -1, 3, false, QUIRK_NONE},       /* epoll_wait */
    {{281, 22}, CALL_POLL, -1, 3, false, QUIRK_NONE},       /* epoll_pwait */
    {{441, 441}, CALL_POLL, 3, -1, false, QUIRK_NONE},      /* epoll_pwait2 */
    {{0, 63}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},    /* read */
    {{1, 64}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},    /* write */
    {{17, 67}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},   /* pread64 */
    {{18, 68}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},   /* pwrite64 */
    {{19, 65}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},   /* readv */
    {{20, 66}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},   /* writev */
    {{40, 71}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},   /* sendfile */
    {{42, 203}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},  /* connect */
    {{43, 202}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},  /* accept */
    {{288, 242}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE}, /* accept4 */
    {{44, 206}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},  /* sendto */
    {{45, 207}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},  /* recvfrom */
    {{46, 211}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},  /* sendmsg */
    {{47, 212}, CALL_TRANSFER, -1, -1, false, QUIRK_NONE},  /* recvmsg */
    {{72, 25}, CALL_TRANSFER, -1, -1, true, QUIRK_NONE},    /* fcntl */
    {{73, 32}, CALL_TRANSFER, -1, -1, true, QUIRK_NONE},    /* flock */
    {{61, 260}, CALL_CHILD, -1, -1, true, QUIRK_NONE},      /* wait4 */
    {{247, 95}, CALL_CHILD, -1, -1, true, QUIRK_WAITID},    /* waitid */
    {{34, -1}, CALL_SIGNAL, -1, -1, true, QUIRK_NONE},      /* pause */
    {{130, 133}, CALL_SIGNAL, -1, -1, true, QUIRK_NONE},    /* rt_sigsuspend */
    {{128, 137}, CALL_SIGNAL, 2, -1, false, QUIRK_NONE},    /* rt_sigtimedwait */
    {{220, 192}, CALL_OTHER, 3, -1, false, QUIRK_NONE},     /* semtimedop */
    {{242, 182}, CALL_OTHER, 4, -1, true, QUIRK_NONE},      /* mq_timedsend */
    {{243, 183}, CALL_OTHER, 4, -1, true, QUIRK_NONE},      /* mq_timedreceive */
    {{208, 4}, CALL_OTHER, 4, -1, false, QUIRK_NONE},       /* io_getevents */
    {{219, 128}, CALL_OTHER, -1, -1, true, QUIRK_RESTART},
};

/* `number` is not negative. */
static inline const struct linux_call *linux_call_find(long number, enum call_numbering numbering)
{
    static const struct linux_call other = {{-1, -1}, CALL_OTHER, -1, -1, false, QUIRK_NONE};
    for (size_t i = 0; i < sizeof blocking_calls / sizeof *blocking_calls; i++)
        if (blocking_calls[i].numbers[numbering] == number)
            return &blocking_calls[i];
    return &other;
}

static inline bool linux_call_has_limit(const struct linux_call *call, const uint64_t *arguments)
{
    if (call->milliseconds >= 0)
        return (int32_t)arguments[call->milliseconds] >= 0;
    return call->timespec >= 0 && arguments[call->timespec];
}

#endif
