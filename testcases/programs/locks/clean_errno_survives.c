// No wrapper may change errno, in main or during exit.
#include "every_lock.h"

static void check(void)
{
    struct locks *locks = opaque(malloc(sizeof *locks));
    errno = EDOM;
    init_locks(locks);
    pthread_mutex_lock(&locks->mutex);
    pthread_mutex_unlock(&locks->mutex);
    destroy_locks(locks);
    free(locks);
    signal(SIGSEGV, SIG_DFL);
    REQUIRE(errno == EDOM);
}

static void check_on_entry(void) { REQUIRE(errno == EDOM); }

int main(void)
{
    errno = EDOM;
    atexit(check);
    atexit(check_on_entry);
    check_on_entry();
    check();
}
