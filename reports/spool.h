/* The elements of a JSON array that grows with every process or run. They wait in an unnamed
 * temporary file, so that memory follows the number of causes; where no file can be written, they
 * wait in memory. */
#ifndef EXITSAN_SPOOL_H
#define EXITSAN_SPOOL_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct spool;
struct spool *spool_new(void);
void spool_free(struct spool *spool);

/* Takes `element`. A null spool drops it. */
void spool_add(struct spool *spool, json_t *element);

/* Writes the whole array, an element a line. False, with errno, if it could not be read back. */
bool spool_write(const struct spool *spool, FILE *out);

#endif
