#include "analyzer/cli/outputs.h"

#include "analyzer/cli/commands.h"
#include "analyzer/files.h"
#include "common/error.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NO_DESCRIPTOR = -1 };

/* The descriptor of ours that a path, which may be null, stands for. To open such a path anew would
 * empty the file behind it, with all that the program has written there. */
static int descriptor_named_by(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/", NULL};
    if (g_strcmp0(path, "-") == 0 || g_strcmp0(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (g_strcmp0(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    guint64 number = 0;
    for (const char *const *folder = folders; path && *folder; folder++)
        if (g_str_has_prefix(path, *folder) &&
            g_ascii_string_to_unsigned(path + strlen(*folder), 10, 0, G_MAXINT, &number, NULL))
            return (int)number;
    return NO_DESCRIPTOR;
}

static bool is_descriptor(const char *path)
{
    return descriptor_named_by(path) != NO_DESCRIPTOR;
}

static bool is_stdout(const char *path)
{
    return descriptor_named_by(path) == STDOUT_FILENO;
}

/* One spelling for the paths of one place, as far as their text shows. It ends in a slash, so that
 * a folder's is a prefix of just what lies in it. */
static char *place_of(const char *path)
{
    if (is_descriptor(path))
        return g_strdup_printf("/dev/fd/%d/", descriptor_named_by(path));
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    return g_strconcat(whole, "/", NULL);
}

/* --records makes its folder, and those above it, before any report is written. */
static bool will_be_made(const char *folder, const char *records)
{
    g_autofree char *outer = place_of(folder);
    g_autofree char *inner = place_of(records ? records : "/");
    return g_str_has_prefix(inner, outer);
}

/* An errno, or 0 if it can be written. */
static int obstacle_to_writing(const char *path, const char *records)
{
    if (is_descriptor(path)) {
        int flags = fcntl(descriptor_named_by(path), F_GETFL);
        return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
    }
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return EISDIR;
    g_autofree char *folder = g_path_get_dirname(path);
    if (access(path, W_OK) == 0 || (errno == ENOENT && access(folder, W_OK | X_OK) == 0))
        return 0;
    int cause = errno;
    return cause == ENOENT && will_be_made(folder, records) ? 0 : cause;
}

/* In `--html ./test ./other`, the option takes a program or a core file for its value. */
static bool is_binary(const char *path)
{
    char magic[SELFMAG];
    return !is_descriptor(path) && read_file_start(path, magic, SELFMAG) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool check_output(const struct options *options, const struct format *format,
                         const char *path, GError **error)
{
    g_autofree char *place = place_of(path);
    for (const struct format *earlier = formats; earlier < format; earlier++) {
        const char *other = options_path(options, earlier->option);
        g_autofree char *other_place = other ? place_of(other) : NULL;
        if (g_strcmp0(place, other_place) == 0)
            return FAIL(error, "--%s and --%s both name %s", earlier->option, format->option, path);
    }
    if (is_binary(path))
        return FAIL(error, "--%s would overwrite %s, which is a binary; write --%s=FILE",
                    format->option, path, format->option);
    int cause = obstacle_to_writing(path, options->records);
    return !cause ||
           FAIL(error, "--%s: cannot write %s: %s", format->option, path, g_strerror(cause));
}

bool outputs_check(const struct options *options, GError **error)
{
    for (const struct format *format = formats; format->option; format++) {
        const char *path = options_path(options, format->option);
        if (path && !g_str_equal(path, "/dev/null") && !check_output(options, format, path, error))
            return false;
    }
    return true;
}

static bool any_output(const struct options *options, bool (*matches)(const char *path))
{
    for (const struct format *format = formats; format->option; format++)
        if (matches(options_path(options, format->option)))
            return true;
    return false;
}

bool outputs_use_descriptor(const struct options *options)
{
    return any_output(options, is_descriptor);
}

bool outputs_use_stdout(const struct options *options)
{
    return any_output(options, is_stdout);
}

bool wants_color(const struct options *options, FILE *out)
{
    const char *no_color = g_getenv("NO_COLOR");
    if (options->color != COLOR_AUTO)
        return options->color == COLOR_ALWAYS;
    return out && isatty(fileno(out)) && !(no_color && *no_color) &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static bool is_replaceable(const char *path)
{
    struct stat status;
    return !is_descriptor(path) && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

static FILE *open_output(const char *path)
{
    if (!is_descriptor(path))
        return fopen(path, "we");
    int copy = fcntl(descriptor_named_by(path), F_DUPFD_CLOEXEC, 0);
    return copy < 0 ? NULL : fdopen(copy, "w");
}

static bool write_output(const struct options *options, const struct format *format,
                         const struct report *report, struct format_options style)
{
    const char *path = options_path(options, format->option);
    FILE *out = open_output(path);
    style.color = wants_color(options, is_descriptor(path) ? out : NULL);
    bool written = out && format->write(report, &style, out) && fflush(out) == 0 && !ferror(out);
    int cause = errno;
    if (out && fclose(out) != 0 && written) {
        written = false;
        cause = errno;
    }
    if (!written)
        complain("cannot write --%s=%s: %s", format->option, path, g_strerror(cause));
    return written;
}

bool outputs_write(const struct options *options, const struct report *report,
                   struct format_options style, bool early)
{
    bool written = true;
    for (const struct format *format = formats; format->option; format++) {
        const char *path = options_path(options, format->option);
        if (path && (!early || is_replaceable(path)))
            written &= write_output(options, format, report, style);
    }
    return written;
}
