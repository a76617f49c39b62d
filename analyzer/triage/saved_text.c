#include "analyzer/triage/saved_text.h"

#include "common/error.h"

#include <errno.h>
#include <stdio.h>

#define UTF8_MARK "\xef\xbb\xbf"
enum { DOS_END_OF_FILE = 0x1a };

GString *saved_text_read(const char *path, unsigned max_megabytes, GError **error)
{
    size_t limit = (size_t)max_megabytes << 20;
    g_autoptr(GString) bytes = g_string_new(NULL);
    FILE *file = fopen(path, "re");
    int cause = file ? 0 : errno;
    while (!cause && !feof(file) && bytes->len <= limit) {
        char chunk[BUFSIZ];
        size_t size = fread(chunk, 1, sizeof chunk, file);
        cause = ferror(file) ? errno : 0;
        g_string_append_len(bytes, chunk, (gssize)size);
    }
    if (file)
        fclose(file);
    if (cause)
        (void)FAIL(error, "cannot read %s: %s", path, g_strerror(cause));
    else if (bytes->len > limit)
        (void)FAIL(error, "%s is larger than the limit of %u MB", path, max_megabytes);
    return cause || bytes->len > limit ? NULL : g_steal_pointer(&bytes);
}

/* Without a mark, the NULs beside the first character, which is ASCII, give it away. */
static const char *wide_encoding(const char *bytes, size_t size)
{
    if (size >= 4 && memcmp(bytes, "\xff\xfe\0\0", 4) == 0)
        return "UTF-32LE";
    if (size >= 4 && memcmp(bytes, "\0\0\xfe\xff", 4) == 0)
        return "UTF-32BE";
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1])))
        return "UTF-16LE";
    if (size >= 2 && (memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1])))
        return "UTF-16BE";
    return NULL;
}

static char *normalize(const char *name, const char *bytes, size_t size, GError **error)
{
    g_autoptr(GString) text = g_string_sized_new(size);
    unsigned line = 1;
    size_t mark_size = strlen(UTF8_MARK);
    size -= size > 0 && bytes[size - 1] == DOS_END_OF_FILE;
    for (size_t at = 0; at < size; at++) {
        char byte = bytes[at];
        bool starts_line = text->len == 0 || text->str[text->len - 1] == '\n';
        if (!byte) {
            (void)FAIL(error, "%s:%u: this is not a text file: it holds a NUL byte", name, line);
            return NULL;
        }
        if (starts_line && size - at >= mark_size && !memcmp(bytes + at, UTF8_MARK, mark_size)) {
            at += mark_size - 1; /* files that were joined have one on any line */
        } else if (byte != '\r' || at + 1 == size || bytes[at + 1] != '\n') {
            g_string_append_c(text, byte == '\r' ? '\n' : byte);
            line += byte == '\r' || byte == '\n';
        }
    }
    return g_string_free(g_steal_pointer(&text), false);
}

char *saved_text_decode(const char *name, const char *bytes, size_t size, GError **error)
{
    const char *encoding = wide_encoding(bytes, size);
    if (!encoding)
        return normalize(name, bytes, size, error);
    gsize length = 0;
    g_autofree char *text = g_convert(bytes, (gssize)size, "UTF-8", encoding, NULL, &length, NULL);
    if (text)
        return normalize(name, text, length, error);
    (void)FAIL(error, "%s starts like %s text, but is damaged or cut short", name, encoding);
    return NULL;
}
