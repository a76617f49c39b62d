/* The one GError domain. A message names the file or the option and the cause, and starts in lower
 * case, since the command prints it after "exitsan: ". */
#ifndef EXITSAN_ERROR_H
#define EXITSAN_ERROR_H

#include <glib.h>
#include <stdbool.h>

/* Sets `error` and gives false. */
#define FAIL(error, ...) \
    (g_set_error((error), g_quark_from_static_string("exitsan"), 0, __VA_ARGS__), false)

/* Takes `error`, and adds its message to `problems` (char *), unless that is null. */
static inline void note_problem(GPtrArray *problems, GError *error)
{
    if (problems)
        g_ptr_array_add(problems, g_strdup(error->message));
    g_error_free(error);
}

#endif
