/* Keeps text from the watched program text, wherever it is shown. The caller frees each result. */
#ifndef EXITSAN_ESCAPE_H
#define EXITSAN_ESCAPE_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Whether a character acts or hides instead of showing: a control, a bidi mark, a line separator,
 * or the error value of g_utf8_get_char_validated. */
bool escape_is_needed(gunichar character);

/* One line of valid UTF-8 that a terminal and a CI runner only display: such characters and invalid
 * bytes are spelled as in C. Applying it twice changes nothing more. Null gives "". */
char *escape_visible(const char *text);

/* printf for XML and HTML, with %s and %u alone. Every string is made visible and escaped, for an
 * element or a quoted attribute. */
void markup_print(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A JSON string, with U+FFFD for each invalid byte; JSON's null for null. */
json_t *json_text(const char *text);

/* `value` as ASCII that holds no command for a CI runner. */
char *escape_json(const json_t *value, size_t flags);

#endif
