/* An earlier JSON report, into every format. Its size decides whether it is the baseline, and
 * whether it is merged in never, once or twice. */
#include "analyzer/triage/tally.h"
#include "testcases/fuzz/common.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = scratch_write("report.json", bytes, size);
    struct tally_settings settings = {
        .baseline = size % 2 ? path : NULL, .fail_on = SEVERITY_ERROR, .keep_processes = true};
    GError *error = NULL;
    struct tally *tally = tally_new(&settings, &error);
    if (check_outcome(tally != NULL, &error)) {
        for (size_t merges = size % 3; merges > 0; merges--)
            check_outcome(tally_add_report(tally, path, &error), &error);
        check_report(tally_finish(tally));
    }
    scratch_clear();
    return 0;
}
