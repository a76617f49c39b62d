/* Works out which image came from which, and so which test each belongs to. */
#ifndef EXITSAN_LINEAGE_H
#define EXITSAN_LINEAGE_H

#include "analyzer/load/catalog.h"

/* Sorts `images` (struct image) so that parents come first, and sets `parent` and `replaced`. */
void lineage_link(GPtrArray *images);

/* Sets the run's `command`, and each image's test and role. */
void lineage_name_tests(struct run *run);

#endif
