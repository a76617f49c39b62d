// A page that was once a guard, or a fault that was handled, does not explain a later crash.
// CASES: handled_fault remapped
// EXPECT: error crash
// NATIVE: SIGSEGV
#include "common.h"

static char *page;

static void unprotect(int number) { mprotect(page, PAGE, PROT_READ | PROT_WRITE); }

int main(void)
{
    page = map_pages(1);
    mprotect(page, PAGE, PROT_NONE); // NOT-ROLE: destroy
    if (is_case("handled_fault")) {
        sysv_signal(SIGSEGV, unprotect);
        *(volatile char *)page = 1;
    } else {
        mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (!FIXED)
        munmap(page, PAGE);
    *(volatile char *)page = 2; // ROLE: use
}
