// The program kept a pointer to a function or a variable of a library that it has closed.
// CASES: function variable at_exit
// LOAD: FILTER
// EXPECT[function at_exit]: error use-after-unload "libfilter.so" "filter_apply"
// EXPECT[variable]: error use-after-unload "libfilter.so" "filter_version"
// NATIVE: SIGSEGV
#include "common.h"

#ifdef FILTER
int filter_version = 3;
void filter_apply(void) { puts("filtered"); }
#else
static action apply;
static volatile int *version;

static NOINLINE void render(void)
{
    if (is_case("variable"))
        printf("%d\n", *version); // ROLE[variable]: use
    else
        apply(); // ROLE[function at_exit]: use
}

int main(void)
{
    void *filter = load(FILTER_PATH);
    apply = find_action(filter, "filter_apply");
    version = dlsym(filter, "filter_version");
    if (!FIXED)
        dlclose(filter); // ROLE: destroy
    if (is_case("at_exit"))
        atexit(render);
    else
        render();
}
#endif
