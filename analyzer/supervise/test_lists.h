/* CTest and Meson tell a test nothing about itself, so its name comes from their lists. */
#ifndef EXITSAN_TEST_LISTS_H
#define EXITSAN_TEST_LISTS_H

#include <glib.h>

/* A run file's `tests`; null unless `command` runs such a harness and that lists some. */
GHashTable *test_list_for(char *const *command);

#endif
