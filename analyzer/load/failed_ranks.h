/* Which MPI jobs had a rank that failed, and so a launcher that killed the others. Each rank may
 * have had a supervisor of its own, so this reaches across runs. */
#ifndef EXITSAN_FAILED_RANKS_H
#define EXITSAN_FAILED_RANKS_H

#include "preload/include/record_format.h"

#include <glib.h>
#include <stdbool.h>

GHashTable *failed_ranks_new(void);
void failed_ranks_note(GHashTable *failed, const struct record_slot *slot);
bool failed_ranks_hold_other(GHashTable *failed, const char *job, int rank);

#endif
