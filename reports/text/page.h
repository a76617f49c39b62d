/* Lines for a terminal or a log. All that is added is escaped, so the only controls in a page are
 * its own newlines and colours, and no line is a command to a CI runner. */
#ifndef EXITSAN_PAGE_H
#define EXITSAN_PAGE_H

#include "reports/formats.h"

enum { PAGE_WIDTH = 100 };

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_NOTE, STYLE_WARN, STYLE_BAD };

typedef struct page {
    const struct format_options *options;
    GString *text;
    unsigned lines;
    bool line_has_text;
} Page;

struct page *page_new(const struct format_options *options);
void page_free(struct page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

enum style style_of(enum severity severity);

void page_add(struct page *page, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void page_end_line(struct page *page);
#define PAGE_LINE(page, ...) (page_add((page), __VA_ARGS__), page_end_line(page))

/* Adds `text`, and spaces up to `width` columns. */
void page_cell(struct page *page, enum style style, const char *text, unsigned width);

/* Wraps `label` and then `text`. Without -v, it ends in "..." after `max_lines`. */
void page_paragraph(struct page *page, enum style style, const char *label, const char *text,
                    unsigned max_lines);

void page_append(struct page *page, const struct page *other);

/* `text` as the page would show it: without -v, templates and then its middle give way to keep it
 * within `width`. The caller frees it. */
char *page_fit(const struct page *page, const char *text, unsigned width);

/* The columns that a result of page_fit takes. */
unsigned page_width(const char *fitted);

#endif
