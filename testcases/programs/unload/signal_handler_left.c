// A handler that is left behind is a warning, and an error once its signal comes. The finding's
// frames lie in the first library even after a second has taken its address.
// CASES: quiet raised address_taken
// LOAD: TERMINAL OTHER
// EXPECT[quiet address_taken]: warning use-after-unload "libterminal.so"
// EXPECT[raised]: error use-after-unload "libterminal.so"
// NATIVE[raised]: SIGSEGV
#include "common.h"

#if defined(TERMINAL)
static void on_resize(int number) {}

void terminal_open(void) { signal(SIGWINCH, on_resize); } // ROLE: create

__attribute__((destructor)) static void terminal_close(void)
{
    if (FIXED)
        signal(SIGWINCH, SIG_DFL);
}
#elif defined(OTHER)
void other_start(void) { puts("other"); } // NOT-ROLE: create "other_start"
#else
int main(void)
{
    void *terminal = load(TERMINAL_PATH);
    find_action(terminal, "terminal_open")();
    dlclose(terminal); // ROLE: destroy
    if (is_case("raised"))
        raise(SIGWINCH);
    if (is_case("address_taken"))
        find_action(load(OTHER_PATH), "other_start")();
}
#endif
