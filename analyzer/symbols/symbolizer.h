/* Asks llvm-symbolizer about DWARF that libdw cannot read. One process serves each file. */
#ifndef EXITSAN_SYMBOLIZER_H
#define EXITSAN_SYMBOLIZER_H

#include <glib.h>
#include <stdint.h>

struct symbolizer;

/* Where llvm-symbolizer is on PATH, or null. The caller frees it. */
char *symbolizer_program(void);

/* Null if it cannot be started. `cpu` picks a part of a universal file. */
struct symbolizer *symbolizer_start(const char *path, const char *cpu);
void symbolizer_stop(struct symbolizer *symbolizer);

/* Appends a struct frame for each function at `address`, inlined ones first. Once the program has
 * failed, it appends nothing. */
void symbolizer_list_frames(struct symbolizer *symbolizer, uint64_t address, GPtrArray *frames);

#endif
