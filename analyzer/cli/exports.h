/* Finds the functions of --pool and --teardown that no module of any process exported. */
#ifndef EXITSAN_EXPORTS_H
#define EXITSAN_EXPORTS_H

#include "analyzer/cli/options.h"
#include "analyzer/load/catalog.h"

struct missing_exports;
struct missing_exports *missing_exports_new(const struct options *options);
void missing_exports_free(struct missing_exports *exports);

/* While the run's records are still there. */
void missing_exports_note(struct missing_exports *exports, const struct run *run);

/* Appends a sentence (char *) for each, with the nearest name that was exported. */
void missing_exports_tell(const struct missing_exports *exports, GPtrArray *problems);

#endif
