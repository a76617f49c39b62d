#include "analyzer/load/blocked_call.h"

#include <elf.h>
#include <glib.h>
#include <linux/futex.h>
#include <sys/wait.h>

enum { NONE = -1, MAX_TID = 4 << 20 /* PID_MAX_LIMIT */, LOCK_PI2 = 13 };

/* Waiting until time_point::max() is waiting for ever. This is past the year 2100 as a date. */
static const int64_t endless_seconds = INT64_C(1) << 32;

enum call_id {
    CALL_PLAIN,
    CALL_POLL,
    CALL_WAIT4,
    CALL_WAITID,
    CALL_RESTART,
};

struct call_type {
    short x86_64, aarch64;
    enum call_kind kind;
    signed char timespec, milliseconds; /* which argument is the time limit */
    bool resumes;                       /* signal(7) lists the calls that do not */
    enum call_id id;
};

enum { FUTEX_ROW, SLEEP_ROW, POLL_ROW };

static const struct call_type call_types[] = {
    [FUTEX_ROW] = {202, 98, WAIT_FUTEX, 3, NONE, true, CALL_PLAIN},
    [SLEEP_ROW] = {230, 115, WAIT_SLEEP, 2, NONE, true, CALL_PLAIN}, /* clock_nanosleep */
    [POLL_ROW] = {7, NONE, WAIT_POLL, NONE, 2, true, CALL_POLL},
    {35, 101, WAIT_SLEEP, 0, NONE, true, CALL_PLAIN},         /* nanosleep */
    {271, 73, WAIT_POLL, 2, NONE, true, CALL_POLL},           /* ppoll */
    {23, NONE, WAIT_POLL, 4, NONE, true, CALL_PLAIN},         /* select */
    {270, 72, WAIT_POLL, 4, NONE, true, CALL_PLAIN},          /* pselect6 */
    {232, NONE, WAIT_POLL, NONE, 3, false, CALL_PLAIN},       /* epoll_wait */
    {281, 22, WAIT_POLL, NONE, 3, false, CALL_PLAIN},         /* epoll_pwait */
    {441, 441, WAIT_POLL, 3, NONE, false, CALL_PLAIN},        /* epoll_pwait2 */
    {0, 63, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},    /* read */
    {1, 64, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},    /* write */
    {17, 67, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},   /* pread64 */
    {18, 68, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},   /* pwrite64 */
    {19, 65, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},   /* readv */
    {20, 66, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},   /* writev */
    {40, 71, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},   /* sendfile */
    {42, 203, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},  /* connect */
    {43, 202, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},  /* accept */
    {288, 242, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN}, /* accept4 */
    {44, 206, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},  /* sendto */
    {45, 207, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},  /* recvfrom */
    {46, 211, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},  /* sendmsg */
    {47, 212, WAIT_TRANSFER, NONE, NONE, false, CALL_PLAIN},  /* recvmsg */
    {72, 25, WAIT_TRANSFER, NONE, NONE, true, CALL_PLAIN},    /* fcntl */
    {73, 32, WAIT_TRANSFER, NONE, NONE, true, CALL_PLAIN},    /* flock */
    {61, 260, WAIT_CHILD, NONE, NONE, true, CALL_WAIT4},
    {247, 95, WAIT_CHILD, NONE, NONE, true, CALL_WAITID},
    {34, NONE, WAIT_SIGNAL, NONE, NONE, true, CALL_PLAIN}, /* pause */
    {130, 133, WAIT_SIGNAL, NONE, NONE, true, CALL_PLAIN}, /* rt_sigsuspend */
    {128, 137, WAIT_SIGNAL, 2, NONE, false, CALL_PLAIN},   /* rt_sigtimedwait */
    {220, 192, WAIT_OTHER, 3, NONE, false, CALL_PLAIN},    /* semtimedop */
    {242, 182, WAIT_OTHER, 4, NONE, true, CALL_PLAIN},     /* mq_timedsend */
    {243, 183, WAIT_OTHER, 4, NONE, true, CALL_PLAIN},     /* mq_timedreceive */
    {219, 128, WAIT_OTHER, NONE, NONE, true, CALL_RESTART},
};

/* After a stop, a sleep, a timed futex wait or a poll goes on as restart_syscall. The kernel does
 * not say which, but the first call's arguments are still in the registers. */
static const struct call_type *restarted_type(const uint64_t *arguments)
{
    enum { MAX_CLOCK = 15 };
    if (arguments[0] <= MAX_CLOCK && arguments[2] > UINT32_MAX && (int64_t)arguments[2] > 0)
        return &call_types[SLEEP_ROW];
    uint64_t flags = FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME, operation = arguments[1] & ~flags;
    if ((arguments[1] & flags) && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET))
        return &call_types[FUTEX_ROW];
    return &call_types[POLL_ROW];
}

static const struct call_type *type_of(const struct blocked_call *call, const struct cpu *cpu)
{
    static const struct call_type other = {NONE, NONE, WAIT_OTHER, NONE, NONE, false, CALL_PLAIN};
    for (size_t i = 0; i < G_N_ELEMENTS(call_types); i++) {
        const struct call_type *type = &call_types[i];
        if (call->number == (cpu->machine == EM_X86_64 ? type->x86_64 : type->aarch64))
            return type->id == CALL_RESTART ? restarted_type(call->arguments) : type;
    }
    return &other;
}

static bool has_deadline(const struct call_type *type, const uint64_t *arguments,
                         const struct memory *memory)
{
    if (type->milliseconds != NONE)
        return (int32_t)arguments[type->milliseconds] >= 0;
    return type->timespec != NONE && arguments[type->timespec] &&
           (int64_t)memory_word(memory, arguments[type->timespec]) < endless_seconds;
}

static bool is_tid(uint32_t value)
{
    return value > 0 && value <= MAX_TID;
}

/* Any futex may be waited on with these values, so all the fields must fit a pthread_mutex_t. */
static int mutex_holder(const struct memory *memory, uint64_t futex)
{
    enum { CONTENDED = 2, KIND_BITS = 0x3f3 };
    struct {
        uint32_t lock, count, owner, users, kind;
    } mutex;
    if (!memory_read(memory, futex, &mutex, sizeof mutex) || !is_tid(mutex.owner) ||
        (mutex.kind & ~KIND_BITS))
        return 0;
    /* A robust or priority-inheriting mutex has its owner in the futex word too. */
    bool names_owner = (mutex.lock & FUTEX_WAITERS) && (mutex.lock & FUTEX_TID_MASK) == mutex.owner;
    return names_owner || (mutex.lock == CONTENDED && is_tid(mutex.users)) ? (int)mutex.owner : 0;
}

/* Readers wait on `phase_futex` and writers on `writers_futex`. Only a writer leaves its name. */
static int rwlock_holder(const struct memory *memory, uint64_t futex)
{
    enum { WRITE_LOCKED = 3 };
    struct rwlock {
        uint32_t readers, writers, phase_futex, writers_futex, padding[2], writer;
    } lock;
    uint64_t start = (futex & ~UINT64_C(7)) - offsetof(struct rwlock, phase_futex);
    bool fits = memory_read(memory, start, &lock, sizeof lock) && !lock.padding[0] &&
                !lock.padding[1] && (lock.readers & WRITE_LOCKED) == WRITE_LOCKED;
    return fits && is_tid(lock.writer) ? (int)lock.writer : 0;
}

/* A join waits for the kernel to clear the thread's id, and so on a futex that is not private.
 * Locks that are shared between processes wait for values up to 3. */
static void decode_futex(struct wait *wait, const uint64_t *arguments, const struct memory *memory)
{
    enum { RWLOCK_WAITED_ON = 3 };
    uint32_t flags = arguments[1], operation = flags & FUTEX_CMD_MASK, value = arguments[2];
    wait->futex = arguments[0];
    bool inherits = operation == FUTEX_LOCK_PI || operation == LOCK_PI2;
    if (operation == FUTEX_WAIT_BITSET && !(flags & FUTEX_PRIVATE_FLAG) && is_tid(value) &&
        value > RWLOCK_WAITED_ON)
        wait->joins = (int)value;
    else if (!inherits && value == RWLOCK_WAITED_ON)
        wait->lock_holder = rwlock_holder(memory, wait->futex);
    else if (inherits || value != 0)
        wait->lock_holder = mutex_holder(memory, wait->futex);
}

static int child_of(const struct call_type *type, const uint64_t *arguments)
{
    int pid = (int)arguments[0];
    if (type->id == CALL_WAITID)
        pid = arguments[0] == P_PID ? (int)arguments[1] : -1;
    return pid > 0 ? pid : -1;
}

struct wait blocked_call_decode(const struct blocked_call *call, const struct memory *memory)
{
    if (call->number < 0)
        return (struct wait){.stance = STANCE_RUNNING, .descriptor = -1, .resumes = true};
    const struct call_type *type = type_of(call, memory->cpu);
    const uint64_t *arguments = call->arguments;
    struct wait wait = {
        .kind = type->kind,
        .stance = has_deadline(type, arguments, memory) ? STANCE_TIMED : STANCE_BLOCKED,
        .descriptor = -1,
        .resumes = type->resumes,
    };
    if (type->kind == WAIT_FUTEX)
        decode_futex(&wait, arguments, memory);
    else if (type->kind == WAIT_CHILD)
        wait.child = child_of(type, arguments);
    else if (type->kind == WAIT_TRANSFER)
        wait.descriptor = (int)arguments[0];
    else if (type->id == CALL_POLL && arguments[1] == 1)
        memory_read(memory, arguments[0], &wait.descriptor, sizeof wait.descriptor);
    return wait;
}
