/* Reads all that is known of one image of a run into a `struct process`. */
#ifndef EXITSAN_IMAGE_H
#define EXITSAN_IMAGE_H

#include "analyzer/load/catalog.h"
#include "analyzer/load/process.h"

/* Whether the run's command is known to have ended other than with status 0. */
bool run_failed(const struct run *run);

bool image_read_slot(const struct image *image, struct record_slot *slot, GError **error);

/* What cannot be read is told in `problems` (char *). Null if that leaves nothing. */
struct process *image_open(const struct run *run, struct image *image, GPtrArray *problems);

/* Lets a core file say how its process ended, and takes its snapshot. */
void process_take_core(struct process *process, struct core *core);
void process_free(struct process *process);

#endif
