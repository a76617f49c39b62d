// The program finds no extra thread, descriptor, signal handler or ZeroMQ symbol.
#include "common.h"

#include <fcntl.h>

static void look_around(void)
{
    REQUIRE(dlerror() == NULL);
    printf("other threads: %d\n", count_threads_not_in("?"));
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        if (fcntl(descriptor, F_GETFD) != -1)
            printf("descriptor %d\n", descriptor);

    const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction current;
        REQUIRE(sigaction(fatal[i], NULL, &current) == 0 && current.sa_handler == SIG_DFL);
        REQUIRE(signal(fatal[i], SIG_DFL) == SIG_DFL);
    }
    stack_t alternate;
    REQUIRE(sigaltstack(NULL, &alternate) == 0 && alternate.ss_flags == SS_DISABLE);
    REQUIRE(dlsym(RTLD_DEFAULT, "zmq_ctx_term") == NULL && dlerror());
}

int main(void)
{
    look_around();
    atexit(look_around);
}
