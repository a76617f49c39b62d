/* The functions that the user named with --pool and --teardown. */
#ifndef EXITSAN_NAMED_H
#define EXITSAN_NAMED_H

#include "preload/platform/platform.h"

/* Notes in the slot which of them this module exports, so that a misspelt one is an error. */
void named_find_exports(const struct loaded_module *module);

#endif
