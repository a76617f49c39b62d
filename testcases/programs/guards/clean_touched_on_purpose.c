// A stack that grows on demand, a probe that jumps back, and a call that is retried after EFAULT.
#include "common.h"

#include <setjmp.h>

static sigjmp_buf unreadable;

static void grow(int number, siginfo_t *info, void *context)
{
    mprotect((void *)((size_t)info->si_addr & -PAGE), PAGE, PROT_READ | PROT_WRITE);
}

static void jump_back(int number) { siglongjmp(unreadable, 1); }

static void touch_guards(void)
{
    char *pages = map_pages(6);
    mprotect(pages, 6 * PAGE, PROT_NONE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = grow, .sa_flags = SA_SIGINFO}, NULL);
    for (int page = 0; page < 4; page++)
        REQUIRE(pthread_mutex_lock((pthread_mutex_t *)(pages + page * PAGE)) == 0);

    signal(SIGSEGV, jump_back);
    if (!sigsetjmp(unreadable, true))
        printf("%d\n", *(volatile char *)(pages + 4 * PAGE));

    int file = memfd_create("snapshot", 0);
    REQUIRE(write(file, pages + 5 * PAGE, 1) == -1 && errno == EFAULT);
    mprotect(pages + 5 * PAGE, PAGE, PROT_READ);
    REQUIRE(write(file, pages + 5 * PAGE, 1) == 1);
    REQUIRE(write(file, pages + 4 * PAGE, 1) == -1 && errno == EFAULT);
}

int main(void)
{
    touch_guards();
    atexit(touch_guards);
}
