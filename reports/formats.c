#include "reports/formats.h"

#include "common/error.h"

#include <errno.h>

const struct format formats[] = {
    {"log-file", format_text, false}, {"json", format_json, true},  {"sarif", format_sarif, false},
    {"junit", format_junit, false},   {"html", format_html, false}, {NULL, NULL, false},
};

const struct format *format_find(const char *option)
{
    for (const struct format *format = formats; format->option; format++)
        if (strcmp(format->option, option) == 0)
            return format;
    return NULL;
}

bool format_write_file(const struct format *format, const struct report *report,
                       const struct format_options *options, const char *path, GError **error)
{
    bool is_stdout = strcmp(path, "-") == 0;
    FILE *out = is_stdout ? stdout : fopen(path, "we");
    bool written = out && format->write(report, options, out) && fflush(out) == 0 && !ferror(out);
    int cause = errno;
    if (out && !is_stdout && fclose(out) != 0 && written) {
        written = false;
        cause = errno;
    }
    return written ||
           FAIL(error, "cannot write --%s=%s: %s", format->option, path, g_strerror(cause));
}
