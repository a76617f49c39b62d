// putenv keeps the library's own string, and any later getenv walks over it.
// CASES: unread read
// LOAD: LOCALE
// EXPECT[unread]: error|warning use-after-unload "liblocale.so"
// EXPECT[read]: error use-after-unload "liblocale.so"
// NATIVE[read]: SIGSEGV
#include "common.h"

#ifdef LOCALE
void locale_select(void)
{
    if (FIXED)
        setenv("GREETING", "hei", true);
    else
        putenv("GREETING=hei"); // ROLE: create
}
#else
int main(void)
{
    bool reads = is_case("read");
    void *locale = load(LOCALE_PATH);
    find_action(locale, "locale_select")();
    dlclose(locale); // ROLE: destroy
    if (reads)
        puts(getenv("GREETING")); // ROLE[read]: use
}
#endif
