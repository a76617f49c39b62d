/* Asks the servers in DEBUGINFOD_URLS. libdebuginfod brings curl and a TLS library with it, so it
 * is loaded only for the first question. */
#ifndef EXITSAN_DEBUGINFOD_H
#define EXITSAN_DEBUGINFOD_H

#include <stdbool.h>

struct debuginfod;
struct debuginfod *debuginfod_open(void);
void debuginfod_close(struct debuginfod *servers);

/* Why no server can be asked, or null. */
const char *debuginfod_obstacle(const struct debuginfod *servers);

/* The path of the downloaded binary or debug file, or null. The caller frees it with free(). */
char *debuginfod_fetch(struct debuginfod *servers, const char *build_id, bool debug_file);

#endif
