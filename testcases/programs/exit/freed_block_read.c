// A handler follows a pointer in a small freed block, or reads a large one that free() unmapped.
// CASES: small large
// EXPECT: error use-after-destroy
// NATIVE: SIGSEGV
#include "common.h"

static struct route {
    const char *volatile name;
} * routes;

static void free_routes(void) { free(routes); }                    // ROLE: destroy
static void dump_routes(void) { printf("%c\n", routes->name[0]); } // ROLE: use

int main(void)
{
    routes = malloc(is_case("small") ? 200 : 1 << 20);
    routes->name = "default";
    atexit(FIXED ? free_routes : dump_routes);
    atexit(FIXED ? dump_routes : free_routes);
}
