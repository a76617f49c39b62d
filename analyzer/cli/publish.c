#include "analyzer/cli/publish.h"

#include "analyzer/cli/commands.h"
#include "common/error.h"
#include "reports/formats.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_PROBLEMS_TOLD = 20 };

static bool is_stdout(const char *path)
{
    return g_strcmp0(path, "-") == 0 || g_strcmp0(path, "/dev/stdout") == 0;
}

static bool is_descriptor(const char *path)
{
    return path && (is_stdout(path) || g_str_has_prefix(path, "/dev/fd/") ||
                    g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/proc/"));
}

static bool check_writable(const char *option, const char *path, const char *records,
                           GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *whole_folder = g_canonicalize_filename(folder, NULL);
    g_autofree char *whole_records = records ? g_canonicalize_filename(records, NULL) : NULL;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        errno = EISDIR;
    else if (access(path, W_OK) == 0 || (errno == ENOENT && access(folder, W_OK | X_OK) == 0))
        return true;
    /* --records is yet to make its folder, and those above it. */
    if (errno == ENOENT && whole_records && g_str_has_prefix(whole_records, whole_folder))
        return true;
    return FAIL(error, "--%s: cannot write %s: %s", option, path, g_strerror(errno));
}

bool outputs_check(const struct options *options, GError **error)
{
    for (const struct format *format = formats; format->option; format++) {
        const char *path = options_path(options, format->option);
        if (!path || g_str_equal(path, "/dev/null"))
            continue;
        for (const struct format *earlier = formats; earlier < format; earlier++)
            if (g_strcmp0(options_path(options, earlier->option), path) == 0)
                return FAIL(error, "--%s and --%s both name %s", earlier->option, format->option,
                            path);
        if (!is_stdout(path) && !check_writable(format->option, path, options->records, error))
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

static bool write_files(const struct options *options, const struct report *report,
                        struct format_options style, bool early)
{
    bool written = true;
    for (const struct format *format = formats; format->option; format++) {
        const char *path = options_path(options, format->option);
        if (!path || (early && !is_replaceable(path)))
            continue;
        style.color = wants_color(options, is_stdout(path) ? stdout : NULL);
        GError *error = NULL;
        if (!format_write_file(format, report, &style, path, &error)) {
            give_up(error);
            written = false;
        }
    }
    return written;
}

static void tell_problems(const GPtrArray *problems)
{
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (char, problem, problems)
        if (g_hash_table_add(told, problem) && g_hash_table_size(told) <= MAX_PROBLEMS_TOLD)
            complain("%s", problem);
    if (g_hash_table_size(told) > MAX_PROBLEMS_TOLD)
        complain("and %u more such problems", g_hash_table_size(told) - MAX_PROBLEMS_TOLD);
}

enum verdict publish(const struct pipeline *pipeline, const struct report *report,
                     const struct audience *audience)
{
    const struct options *options = pipeline->options;
    struct format_options style = {
        .verbose = options->verbose,
        .table = audience->table,
        /* "No findings" would be a lie about what could not be read. */
        .quiet = audience->quiet || pipeline->problems->len,
        .gen_suppressions = options->gen_suppressions,
    };
    GError *error = NULL;
    if (!audience->early) {
        tell_problems(pipeline->problems);
        if (!github_publish(report, stderr, &error))
            give_up(error);
    }
    bool written = write_files(options, report, style, audience->early);
    FILE *text =
        audience->text == stdout && any_output(options, is_stdout) ? stderr : audience->text;
    if (text && !options->log_file) {
        style.color = wants_color(options, text);
        bool sent = format_text(report, &style, text) && fflush(text) == 0 && !ferror(text);
        /* A closed stderr must not change the program's status. */
        if (!sent && text == stdout) {
            complain("cannot write the report: %s", g_strerror(errno));
            written = false;
        }
    }
    if (written && report_fails(report))
        return VERDICT_FAILS;
    return written && !pipeline->problems->len ? VERDICT_CLEAN : VERDICT_BROKEN;
}

int verdict_status(enum verdict verdict, const struct options *options)
{
    if (verdict == VERDICT_FAILS)
        return (int)options->error_exitcode;
    return verdict == VERDICT_BROKEN ? STATUS_BROKEN : 0;
}

int publish_to_stdout(struct pipeline *pipeline)
{
    struct report *report = pipeline_report(pipeline);
    enum verdict verdict = publish(pipeline, report, &(struct audience){.text = stdout});
    report_free(report);
    return verdict_status(verdict, pipeline->options);
}
