/* What the libFuzzer harnesses share. Besides the sanitizers' reports, a harness fails on a warning
 * from GLib, on a refusal that gives no reason, and on a report that is not well formed. */
#ifndef EXITSAN_FUZZ_COMMON_H
#define EXITSAN_FUZZ_COMMON_H

#include "reports/report.h"

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* A private folder, and a file in it that lasts until scratch_clear. */
const char *scratch_folder(void);
const char *scratch_write(const char *name, const void *bytes, size_t size);
void scratch_clear(void);

/* Takes `error`, which must be set just if the call failed. Gives `succeeded`. */
bool check_outcome(bool succeeded, GError **error);

/* Writes it in every format, reads its JSON back, and frees it. */
void check_report(struct report *report);

#endif
