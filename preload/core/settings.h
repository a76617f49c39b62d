/* The options that the preload itself acts on, read once from the environment. The command checks
 * options and explains what is wrong with them; here, what is not understood is ignored. */
#ifndef EXITSAN_SETTINGS_H
#define EXITSAN_SETTINGS_H

#include "preload/core/base.h"
#include "preload/include/options_syntax.h"

enum { POOL_FUNCTIONS = 4, LONGEST_PATH = 4096 };

extern struct settings {
    bool provoke_threads, provoke_memory;
    /* The functions of each pool, and then the teardowns. */
    size_t pool_function_count, function_count;
    const char *functions[MAX_NAMED_FUNCTIONS];
    char run[sizeof((struct record_slot *)0)->run];
    char folder[LONGEST_PATH - 256]; /* absolute, and with room for a file's name */
} settings;

void settings_read(char *const *environment);

#endif
