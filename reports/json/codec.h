/* Findings to JSON and back. One table of fields serves both ways, so they cannot drift apart. */
#ifndef EXITSAN_JSON_CODEC_H
#define EXITSAN_JSON_CODEC_H

#include "reports/report.h"

/* Within one number, fields are only ever added. */
enum { REPORT_SCHEMA = 1 };

json_t *finding_to_json(const struct finding *finding);
json_t *process_to_json(const struct process_entry *process, const char *run_id);
json_t *test_row_to_json(const struct test_row *row);
json_t *texts_to_json(const GPtrArray *texts);

/* Fills a new `report` with all of a document but its processes and its run log. An error names the
 * field at fault, as in "findings[2].kind: ...". */
bool report_from_json(struct report *report, const json_t *document, GError **error);

/* The index in `names` of a JSON string, whatever its letter case and padding; -1 if none. */
int json_find_name(const json_t *value, const char *const *names, int count);
/* The outcome that a member names; OUTCOME_CLEAN if it names none. */
enum outcome outcome_in(const json_t *object, const char *key);

#endif
