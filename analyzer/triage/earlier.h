/* An earlier --json report, read for a merge or as a baseline. */
#ifndef EXITSAN_EARLIER_H
#define EXITSAN_EARLIER_H

#include "reports/report.h"

struct earlier {
    struct report *report;
    json_t *document;
    json_t *processes; /* within the document; may be null */
};

/* `name` stands for the file in messages. After a failure there is nothing to free. */
bool earlier_parse(struct earlier *earlier, const char *name, const char *bytes, size_t size,
                   GError **error);
bool earlier_load(struct earlier *earlier, const char *path, GError **error);
void earlier_deinit(struct earlier *earlier);

#endif
