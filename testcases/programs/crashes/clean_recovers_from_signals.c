// A fault that the handler jumps away from is forgotten, so a later exit is no masked crash.
// CASES: return exit _exit
#include "common.h"

#include <setjmp.h>

static sigjmp_buf recovery;

static void jump_back(int number) { siglongjmp(recovery, number); }
static void carry_on(int number) {}

static void probe(void)
{
    signal(SIGSEGV, jump_back);
    signal(SIGABRT, jump_back);
    signal(SIGFPE, carry_on);
    signal(SIGTRAP, SIG_IGN);
    raise(SIGFPE);
    raise(SIGTRAP);
    if (!sigsetjmp(recovery, true))
        abort();
    if (!sigsetjmp(recovery, true))
        *(volatile int *)opaque(NULL) = 1;
    dprintf(STDOUT_FILENO, "recovered\n");
}

/* Deeper in the stack than the handler ever was, with its frame left untouched above. */
static NOINLINE void leave_from_deep_call(void)
{
    char untouched[64 * 1024];
    opaque(untouched);
    if (is_case("exit"))
        exit(0);
    if (is_case("_exit"))
        _exit(0);
}

int main(void)
{
    atexit(probe);
    probe();
    leave_from_deep_call();
}
