// Two modules each think that they own the configuration. glibc's own abort must still happen.
// EXPECT: error use-after-destroy
// NATIVE: SIGABRT
#include "common.h"

static char *parser_copy, *server_copy;

static void close_parser(void) { free(parser_copy); } // ROLE: destroy
static void close_server(void) { free(server_copy); } // ROLE: use

int main(void)
{
    parser_copy = opaque(strdup("listen=loopback"));
    server_copy = FIXED ? strdup(parser_copy) : parser_copy;
    atexit(close_server);
    atexit(close_parser);
}
