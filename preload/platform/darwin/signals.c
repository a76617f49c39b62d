/* Signals, and dying as the program would have. */
#include "preload/platform/darwin/cpu.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

DECLARE_REAL(sigaction);

/* Not sigprocmask, which here changes the mask of every thread. */
void platform_block_signals(sigset_t *old)
{
    pthread_sigmask(SIG_BLOCK, &(sigset_t){~0U}, old);
}

void platform_restore_signals(const sigset_t *old)
{
    pthread_sigmask(SIG_SETMASK, old, NULL);
}

int platform_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    return REAL(sigaction)(signal, action, old);
}

static jmp_buf attempt;

/* The kernel remembers that the thread is on its alternate stack, so a nested signal stays here. */
NOINLINE void platform_attempt(void (*function)(void *), void *argument)
{
    static sigset_t mask;
    pthread_sigmask(SIG_UNBLOCK, &(sigset_t){sigmask(SIGSEGV) | sigmask(SIGBUS)}, &mask);
    if (_setjmp(attempt) == 0)
        function(argument);
    platform_restore_signals(&mask);
}

void platform_abandon_attempt(void)
{
    _longjmp(attempt, 1);
}

static const cpu_state *state_of(const void *context)
{
    return &((const ucontext_t *)context)->uc_mcontext->__ss;
}

struct registers platform_context_registers(const void *context)
{
    return cpu_registers(state_of(context));
}

size_t platform_general_registers(const void *context, uintptr_t values[RECORD_MAX_REGISTERS])
{
    memcpy(values, state_of(context), CPU_GENERAL_REGISTERS * sizeof *values);
    return CPU_GENERAL_REGISTERS;
}

/* The kernel gives the other fatal signals a fault's code and no sender, even if they were sent. */
bool platform_is_fault(const siginfo_t *info)
{
    return info->si_signo != SIGABRT && info->si_signo != SIGSYS;
}

void platform_die_on_return(int signal, const siginfo_t *info)
{
    (void)info;
    KEEP_ERRNO;
    platform_sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (pthread_kill(pthread_self(), signal) != 0) /* a dispatch queue's thread refuses it */
        kill(getpid(), signal);
}

bool platform_is_abort(uintptr_t frame)
{
    enum { ABORT_SIZE = 256 }; /* Mach-O keeps no sizes */
    return frame - (uintptr_t)abort < ABORT_SIZE;
}

/* What libc leaves for the system's crash reporter. */
const char *platform_abort_message(void)
{
    struct loaded_module libc;
    const struct {
        uint64_t version;
        const char *message;
    } *notes = platform_find_module((uintptr_t)abort, &libc) ? darwin_section(&libc, "__crash_info")
                                                             : NULL;
    return notes && notes->message && strcmp(notes->message, "abort() called") != 0 ? notes->message
                                                                                    : NULL;
}
