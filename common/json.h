/* Shorthands for reading JSON that may lack any member. */
#ifndef EXITSAN_COMMON_JSON_H
#define EXITSAN_COMMON_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* Each gives null, 0 or false where the member is missing or has another type. */

static inline const char *member_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static inline json_int_t member_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static inline bool member_is_true(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

#endif
