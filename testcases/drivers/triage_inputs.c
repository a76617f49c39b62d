/* Feeds many inputs to triage in one process. Each argument is a file, and gives one line.
 *
 *     triage_inputs match FILE...    a pattern and a name, a line each: "1" if they match, or "0"
 *     triage_inputs rules FILE...    suppressions: "ok" or the error
 *     triage_inputs report FILE...   a report, merged twice and then written beside it in every
 *                                    format: "ok" or the error */
#include "analyzer/triage/suppressions.h"
#include "analyzer/triage/tally.h"
#include "reports/escape.h"
#include "reports/formats.h"

static void print_result(const GError *error)
{
    g_autofree char *text = escape_visible(error ? error->message : "ok");
    puts(text);
}

static bool matches(struct suppressions *suppressions, const char *function)
{
    struct finding *finding = finding_new(KIND_CRASH, SEVERITY_ERROR);
    finding->fingerprint = g_strdup("0123456789abcdef");
    struct frame *frame = frame_new();
    frame->function = g_strdup(function);
    GPtrArray *frames = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
    g_ptr_array_add(frames, frame);
    finding_add_stack(finding, ROLE_USE, "Used", frames);
    bool matched = suppressions_match(suppressions, finding) != NULL;
    finding_free(finding);
    return matched;
}

static void try_match(const char *path)
{
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 2);
    struct suppressions *suppressions = suppressions_new();
    suppressions_parse(suppressions, path, lines[0], strlen(lines[0]), NULL);
    printf("%d\n", matches(suppressions, lines[1]));
    suppressions_free(suppressions);
}

static void try_rules(const char *path)
{
    g_autoptr(GError) error = NULL;
    struct suppressions *suppressions = suppressions_new();
    if (suppressions_load(suppressions, path, &error))
        matches(suppressions, "Store::put");
    print_result(error);
    suppressions_free(suppressions);
}

static void try_report(const char *path)
{
    g_autoptr(GError) error = NULL;
    struct tally_settings settings = {.fail_on = SEVERITY_ERROR, .keep_processes = true};
    struct tally *tally = tally_new(&settings, NULL);
    if (tally_add_report(tally, path, &error))
        tally_add_report(tally, path, &error);
    struct report *report = tally_finish(tally);
    for (const struct format *format = formats; format->option && !error; format++) {
        g_autofree char *out = g_strconcat(path, ".", format->option, NULL);
        FILE *file = fopen(out, "w");
        bool written = file && format->write(report, &(struct format_options){0}, file);
        if (!file || fclose(file) != 0 || !written)
            abort();
    }
    print_result(error);
    report_free(report);
}

int main(int argc, char **argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (int i = 2; i < argc; i++)
        if (strcmp(argv[1], "match") == 0)
            try_match(argv[i]);
        else if (strcmp(argv[1], "rules") == 0)
            try_rules(argv[i]);
        else
            try_report(argv[i]);
    return 0;
}
