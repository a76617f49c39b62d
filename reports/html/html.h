/* The parts of the HTML page. */
#ifndef EXITSAN_HTML_H
#define EXITSAN_HTML_H

#include "reports/formats.h"

/* page.css and page.js, which the build embeds. */
extern const char html_page_css[], html_page_js[];

void html_timeline(FILE *out, const struct finding *finding);

#endif
