/* Reads one record file. Nothing in it is trusted: every entry that these functions return is
 * whole, its text is terminated, and its counts and enums are in range. */
#ifndef EXITSAN_RECORD_H
#define EXITSAN_RECORD_H

#include "analyzer/symbols/module.h"
#include "preload/include/record_format.h"

#include <glib.h>

struct record;

/* Takes a private copy, so the process may still be writing. A record that is cut short or
 * damaged opens with what is readable, and record_damage says so. */
struct record *record_open(const char *path, GError **error);

void record_free(struct record *record);

const struct record_header *record_header(const struct record *record);
const char *record_damage(const struct record *record); /* a sentence, or null */

/* These accept a null record, as one that is empty. */

/* Null unless `ref` is an entry of that type. */
const void *record_get(const struct record *record, record_ref ref, enum record_type type);
const GPtrArray *record_all(const struct record *record, enum record_type type); /* may be null */
record_ref record_ref_of(const struct record *record, const void *entry);
const char *record_string(const struct record *record, record_ref ref);
const struct module *record_module(const struct record *record, record_ref ref);
struct address record_address(const struct record *record, record_place place);
const struct record_entry_detail *record_entry_detail(const struct record_entry *entry);

/* Checks a slot's magic and version, and terminates its text. */
bool slot_validate(struct record_slot *slot, const char *name, GError **error);

#endif
