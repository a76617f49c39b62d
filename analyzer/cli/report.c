/* exitsan report PATH... */
#include "analyzer/cli/commands.h"
#include "analyzer/cli/publish.h"
#include "analyzer/files.h"
#include "analyzer/load/core_file.h"
#include "analyzer/load/image.h"
#include "analyzer/load/slots.h"
#include "analyzer/load/snapshot_file.h"
#include "analyzer/triage/tally.h"
#include "common/error.h"

#include <string.h>

enum input { INPUT_RECORDS, INPUT_CORE, INPUT_JSON };
enum { SNIFFED_BYTES = 256 };

static enum input classify(const char *path)
{
    static const char *const own_suffixes[] = {RECORD_SUFFIX, SLOTS_SUFFIX, RUN_SUFFIX,
                                               SNAPSHOT_SUFFIX};
    if (is_core_file(path))
        return INPUT_CORE;
    for (size_t i = 0; i < G_N_ELEMENTS(own_suffixes); i++)
        if (g_str_has_suffix(path, own_suffixes[i]))
            return INPUT_RECORDS;
    char start[SNIFFED_BYTES] = "";
    read_file_start(path, start, sizeof start - 1);
    /* White space, and the bytes of any byte-order mark. */
    const char *first = start + strspn(start, " \t\r\n\xef\xbb\xbf\xfe\xff");
    return *first == '{' || g_str_has_suffix(path, ".json") ? INPUT_JSON : INPUT_RECORDS;
}

static void free_core(void *core)
{
    core_free(core);
}

static void add_lone_core(struct pipeline *pipeline, struct core *core, const char *path)
{
    struct process *process = g_new0(struct process, 1);
    process->slot = slot_make_up(core->pid, core->parent_pid, core->command);
    process->is_command = true;
    process_take_core(process, core);
    pipeline_add_process(pipeline, process, path);
    process_free(process);
}

/* Keeps the core in `joined` if the catalog has its process. */
static void add_core(struct pipeline *pipeline, struct catalog *catalog, const char *path,
                     GPtrArray *joined)
{
    GError *error = NULL;
    struct core *core = core_open(path, pipeline->symbols, &error);
    if (!core) {
        note_problem(pipeline->problems, error);
    } else if (catalog_join_core(catalog, core)) {
        g_ptr_array_add(joined, core);
    } else {
        add_lone_core(pipeline, core, path);
        core_free(core);
    }
}

static void add_paths(struct pipeline *pipeline, char **paths)
{
    struct catalog *catalog = catalog_new(pipeline->problems);
    g_autoptr(GPtrArray) core_paths = g_ptr_array_new(), json_paths = g_ptr_array_new();
    for (char **path = paths; *path; path++) {
        enum input input = classify(*path);
        if (input == INPUT_RECORDS)
            catalog_add_path(catalog, *path);
        else
            g_ptr_array_add(input == INPUT_CORE ? core_paths : json_paths, *path);
    }
    g_autoptr(GPtrArray) joined = g_ptr_array_new_with_free_func(free_core);
    FOR_EACH (char, path, core_paths)
        add_core(pipeline, catalog, path, joined);
    const GPtrArray *runs = catalog_runs(catalog);
    bool saw_records = false;
    FOR_EACH (struct run, run, runs) {
        pipeline_add_run(pipeline, run, run->folder);
        saw_records |= run->whole || run->images->len;
    }
    catalog_free(catalog);
    FOR_EACH (char, path, json_paths) {
        GError *error = NULL;
        if (!tally_add_report(pipeline->tally, path, &error))
            note_problem(pipeline->problems, error);
    }
    if (!saw_records && !core_paths->len && !json_paths->len && !pipeline->problems->len)
        ADD_TEXT(pipeline->problems,
                 "%s shows no process: it is empty, or only a part of a records folder", *paths);
}

int command_report(const struct options *options)
{
    struct pipeline pipeline;
    GError *error = NULL;
    if (pipeline_init(&pipeline, options, &error))
        add_paths(&pipeline, options->operands);
    int status = error ? give_up(error) : publish_to_stdout(&pipeline);
    pipeline_deinit(&pipeline);
    return status;
}
