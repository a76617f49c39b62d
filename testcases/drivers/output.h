/* How the drivers print: one JSON value a line. */
#ifndef EXITSAN_DRIVERS_OUTPUT_H
#define EXITSAN_DRIVERS_OUTPUT_H

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

static inline json_t *text(const char *bytes)
{
    g_autofree char *valid = bytes ? g_utf8_make_valid(bytes, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static inline void print_line(json_t *value)
{
    json_dumpf(value, stdout, 0);
    puts("");
    json_decref(value);
}

#endif
