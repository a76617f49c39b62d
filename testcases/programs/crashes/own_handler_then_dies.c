// The program's handler runs, however it was installed, and the death is still explained.
// CASES: signal sysv_signal sigset sigaction resethand large_frame chained aborts
// FLAGS: -Wno-deprecated-declarations
// EXPECT: error crash
// NATIVE: SIGSEGV
// NATIVE[aborts]: SIGABRT
#include "common.h"

static struct sigaction previous;

static void say(const char *line) { REQUIRE(write(STDOUT_FILENO, line, strlen(line)) > 0); }

static void raise_again(int number)
{
    say("caught\n");
    signal(number, SIG_DFL);
    raise(number);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    say(info->si_addr == (void *)24 ? "right address\n" : "wrong address\n");
    if (is_case("aborts"))
        abort();
    if (is_case("chained"))
        sigaction(number, &previous, NULL);
    else if (!is_case("resethand"))
        raise_again(number);
}

static void on_fault_with_large_frame(int number, siginfo_t *info, void *context)
{
    char trace[256 * 1024];
    memset(opaque(trace), 0, sizeof trace);
    on_fault(number, info, context);
}

static void install_handler(void)
{
    struct sigaction handler = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    if (is_case("resethand"))
        handler.sa_flags |= SA_RESETHAND;
    if (is_case("large_frame")) {
        handler.sa_sigaction = on_fault_with_large_frame;
        handler.sa_flags |= SA_ONSTACK;
    }
    if (is_case("signal"))
        signal(SIGSEGV, raise_again);
    else if (is_case("sysv_signal"))
        sysv_signal(SIGSEGV, raise_again);
    else if (is_case("sigset"))
        sigset(SIGSEGV, raise_again);
    else
        sigaction(SIGSEGV, &handler, &previous);
}

int main(void)
{
    static int field;
    install_handler();
    return *(volatile int *)opaque(FIXED ? &field : (void *)24); // ROLE: use
}
