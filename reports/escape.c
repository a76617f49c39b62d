#include "reports/escape.h"

bool escape_is_needed(gunichar character)
{
    if (!g_unichar_validate(character) || (character & 0xfffe) == 0xfffe)
        return true;
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

/* GitHub's runner obeys "##[command]" anywhere in a line, and Azure's "##vso[command]". */
static char *replace_command_brackets(GString *text, const char *bracket)
{
    static const char *const prefixes[] = {"##", "##vso"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes) && strstr(text->str, "##"); i++) {
        g_autofree char *command = g_strconcat(prefixes[i], "[", NULL);
        g_autofree char *harmless = g_strconcat(prefixes[i], bracket, NULL);
        g_string_replace(text, command, harmless, 0);
    }
    return g_string_free(text, false);
}

static void spell(GString *out, gunichar character)
{
    if (character == '\n')
        g_string_append(out, "\\n");
    else if (character == '\r')
        g_string_append(out, "\\r");
    else if (character == '\t')
        g_string_append(out, "\\t");
    else if (character < 0x80)
        g_string_append_printf(out, "\\x%02x", character);
    else
        g_string_append_printf(out, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
}

char *escape_visible(const char *text)
{
    GString *out = g_string_new(NULL);
    while (text && *text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(character)) {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        if (escape_is_needed(character))
            spell(out, character);
        else
            g_string_append_unichar(out, character);
        text = g_utf8_next_char(text);
    }
    return replace_command_brackets(out, "\\[");
}

static void print_markup_text(FILE *out, const char *text)
{
    g_autofree char *visible = escape_visible(text);
    g_autofree char *escaped = g_markup_escape_text(visible, -1);
    fputs(escaped, out);
}

/* g_markup_printf_escaped would pass on controls and invalid UTF-8, which XML cannot hold. */
void markup_print(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%')
            fputc(*at, out);
        else if (*++at == 's')
            print_markup_text(out, va_arg(arguments, const char *));
        else if (*at == 'u')
            fprintf(out, "%u", va_arg(arguments, unsigned));
        else if (*at == '%')
            fputc('%', out);
        else
            g_assert_not_reached();
    }
    va_end(arguments);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static int append_text(const char *text, size_t size, void *out)
{
    g_string_append_len(out, text, (gssize)size);
    return 0;
}

char *escape_json(const json_t *value, size_t flags)
{
    GString *out = g_string_new(NULL);
    json_dump_callback(value, append_text, out, flags | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
    g_string_replace(out, "\x7f", "\\u007F", 0);
    return replace_command_brackets(out, "\\u005B");
}
