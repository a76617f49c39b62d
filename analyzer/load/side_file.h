/* What the files that the supervisor keeps beside the records have in common. They are JSON,
 * private to their user, and never written through a link. */
#ifndef EXITSAN_SIDE_FILE_H
#define EXITSAN_SIDE_FILE_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Each takes `object` and writes it as one line. The first fails if the file exists. */
bool side_file_create(const char *path, json_t *object, GError **error);
bool side_file_append(const char *path, json_t *object, GError **error);

/* Merges the lines into one object, and checks that its member `format` is at most `version`. */
json_t *side_file_read(const char *path, const char *format, int version, GError **error);

/* Any bytes as a JSON string and back, by C's escapes. Null stands for null. */
json_t *side_text_pack(const char *text);
char *side_text_unpack(const json_t *string);

#endif
