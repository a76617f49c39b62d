/* Reads a text file as people save them: with a byte-order mark, in UTF-16, with any line ends. */
#ifndef EXITSAN_SAVED_TEXT_H
#define EXITSAN_SAVED_TEXT_H

#include <glib.h>

/* The bytes of a file or a pipe, if they are at most `max_megabytes`. */
GString *saved_text_read(const char *path, unsigned max_megabytes, GError **error);

/* Gives text with no mark and no NUL, whose lines end in "\n". Bytes that are not UTF-8 stay as
 * they are. `name` stands for the file in messages. The caller frees it. */
char *saved_text_decode(const char *name, const char *bytes, size_t size, GError **error);

#endif
