#include "reports/formats.h"

const struct format formats[] = {
    {"log-file", format_text, false}, {"json", format_json, true},  {"sarif", format_sarif, false},
    {"junit", format_junit, false},   {"html", format_html, false}, {NULL, NULL, false},
};
