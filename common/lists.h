/* Shorthands for GLib's arrays of pointers. */
#ifndef EXITSAN_LISTS_H
#define EXITSAN_LISTS_H

#include <glib.h>

/* Walks a GPtrArray, which may be null. `array` is evaluated at every step. */
#define FOR_EACH(type, item, array)                                                              \
    for (type **item##_at = (array) ? (type **)(array)->pdata : NULL, *item = NULL;              \
         item##_at && item##_at < (type **)(array)->pdata + (array)->len && (item = *item##_at); \
         item##_at++)

/* Appends a formatted string to an array that frees its elements. */
#define ADD_TEXT(array, ...) g_ptr_array_add((array), g_strdup_printf(__VA_ARGS__))

#endif
