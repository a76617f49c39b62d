#include "reports/text/page.h"

#include "reports/escape.h"
#include "reports/phrases.h"

static const char *const style_codes[] = {
    [STYLE_BOLD] = "1",    [STYLE_DIM] = "2",     [STYLE_GOOD] = "1;32",
    [STYLE_NOTE] = "1;36", [STYLE_WARN] = "1;35", [STYLE_BAD] = "1;31",
};

struct page *page_new(const struct format_options *options)
{
    struct page *page = g_new(struct page, 1);
    *page = (struct page){.options = options, .text = g_string_new(NULL)};
    return page;
}

void page_free(struct page *page)
{
    g_string_free(page->text, true);
    g_free(page);
}

enum style style_of(enum severity severity)
{
    static const enum style styles[SEVERITY_COUNT] = {STYLE_NOTE, STYLE_WARN, STYLE_BAD};
    return styles[severity];
}

void page_add(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = escape_visible(raw);
    const char *start = text;
    while (*start && g_unichar_isspace(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    g_string_append_len(page->text, text, start - text);
    if (!*start)
        return;
    /* GitHub's runner obeys a line whose first visible characters are "::". */
    if (!page->line_has_text && *start == ':')
        g_string_append_c(page->text, '\\');
    page->line_has_text = true;
    if (page->options->color && style != STYLE_PLAIN)
        g_string_append_printf(page->text, "\033[%sm%s\033[0m", style_codes[style], start);
    else
        g_string_append(page->text, start);
}

void page_end_line(struct page *page)
{
    while (page->text->len && page->text->str[page->text->len - 1] == ' ')
        g_string_truncate(page->text, page->text->len - 1);
    g_string_append_c(page->text, '\n');
    page->lines++;
    page->line_has_text = false;
}

unsigned page_width(const char *fitted)
{
    unsigned width = 0;
    for (const char *at = fitted; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        width += !g_unichar_iszerowidth(character) + !!g_unichar_iswide(character);
    }
    return width;
}

void page_cell(struct page *page, enum style style, const char *text, unsigned width)
{
    g_autofree char *visible = escape_visible(text);
    page_add(page, style, "%s", visible);
    page_add(page, STYLE_PLAIN, "%*s", (int)(width - MIN(width, page_width(visible))), "");
}

char *page_fit(const struct page *page, const char *text, unsigned width)
{
    g_autofree char *visible = escape_visible(text);
    if (page->options->verbose)
        return g_steal_pointer(&visible);
    g_autofree char *fitted = phrase_shorten_templates(visible);
    long length = g_utf8_strlen(fitted, -1);
    if (length <= width)
        return g_steal_pointer(&fitted);
    long head = (width - 3) / 2;
    long tail = width - 3 - head;
    return g_strdup_printf("%.*s...%s", (int)(g_utf8_offset_to_pointer(fitted, head) - fitted),
                           fitted, g_utf8_offset_to_pointer(fitted, length - tail));
}

/* Where the line that starts at `text` ends. A short quotation stays whole, so that a search for a
 * message finds it; so does a long word, up to twice the width. */
static const char *line_end(const char *text, unsigned width, bool *in_quotes)
{
    const char *any_space = NULL;
    const char *bare_space = NULL;
    const char *at = text;
    bool quoted = *in_quotes;
    for (unsigned column = 0; *at; at = g_utf8_next_char(at), column++) {
        if ((column > width && any_space) || column > 2 * width)
            break;
        quoted ^= *at == '"';
        if (*at == ' ' && at > text) {
            any_space = at;
            bare_space = quoted ? bare_space : at;
        }
    }
    if (*at && any_space)
        at = bare_space && bare_space - text > width / 2 ? bare_space : any_space;
    for (const char *seen = text; seen < at; seen++)
        *in_quotes ^= *seen == '"';
    return at;
}

void page_paragraph(struct page *page, enum style style, const char *label, const char *text,
                    unsigned max_lines)
{
    g_autofree char *fitted = page_fit(page, text, G_MAXINT);
    page_add(page, style, "%s", label);
    unsigned indent = page_width(label);
    bool in_quotes = false;
    const char *at = fitted;
    do {
        const char *end = line_end(at, PAGE_WIDTH - MIN(indent, PAGE_WIDTH / 2), &in_quotes);
        page_add(page, STYLE_PLAIN, "%.*s", (int)(end - at), at);
        at = end + strspn(end, " ");
        if (*at && !page->options->verbose && --max_lines == 0) {
            page_add(page, STYLE_DIM, " ...");
            at = "";
        }
        page_end_line(page);
        indent = *label ? 2 : 0;
        if (*at)
            page_add(page, STYLE_PLAIN, "%*s", (int)indent, "");
    } while (*at);
}

void page_append(struct page *page, const struct page *other)
{
    g_string_append(page->text, other->text->str);
    page->lines += other->lines;
}
