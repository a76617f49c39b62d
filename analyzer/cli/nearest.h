/* Finds the name that a mistyped one was probably meant to be. */
#ifndef EXITSAN_NEAREST_H
#define EXITSAN_NEAREST_H

#include <stddef.h>

/* Start as {.wanted = word}, offer every candidate, and free `best`. */
struct nearest {
    const char *wanted;
    char *best; /* null while no candidate was close enough */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);

#endif
