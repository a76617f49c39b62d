/* Describes how each struct of a report is laid out in JSON. */
#ifndef EXITSAN_JSON_FIELDS_H
#define EXITSAN_JSON_FIELDS_H

#include "reports/report.h"

enum field_type {
    FIELD_TEXT,    /* char * */
    FIELD_BOOL,    /* bool */
    FIELD_COUNT,   /* unsigned */
    FIELD_LINE,    /* unsigned; null for 0 */
    FIELD_RANK,    /* int; null for -1 */
    FIELD_WIDE,    /* uint64_t */
    FIELD_NAME,    /* an enum, by `names` */
    FIELD_OFFSET,  /* a frame's offset, in hexadecimal */
    FIELD_TEXTS,   /* a GPtrArray of char * */
    FIELD_NUMBERS, /* a GArray of int */
    FIELD_OBJECTS, /* a GPtrArray of structs, by `fields` */
};

/* A table of these ends with a null key. */
struct field {
    const char *key;
    enum field_type type;
    bool required;
    size_t offset;
    const char *const *names;
    int name_count;
    const struct field *fields;
    void *(*add)(void *owner); /* appends a new element to the owner's array */
};

extern const struct field finding_fields[], test_row_fields[], report_fields[];

#endif
