/* Finds the records under some paths, and hands them out a run at a time. It keeps a few paths for
 * each run and nothing for each process, so a merge needs memory for its largest run alone. */
#ifndef EXITSAN_INVENTORY_H
#define EXITSAN_INVENTORY_H

#include "analyzer/load/catalog.h"

struct inventory;

/* Whatever cannot be read is told in `problems` (char *). With `in_one_piece`, one catalog holds
 * every run; otherwise only the runs that had no supervisor share one. */
struct inventory *inventory_new(GPtrArray *problems, bool in_one_piece);
void inventory_free(struct inventory *inventory);

/* A folder and all below it, or one file of the preload's or the supervisor's. */
void inventory_add_path(struct inventory *inventory, const char *path);

/* Once all has been added. Null at the end; the caller frees each. */
struct catalog *inventory_next(struct inventory *inventory);

#endif
