#include "analyzer/load/catalog.h"

#include "analyzer/files.h"
#include "analyzer/load/lineage.h"
#include "analyzer/load/slots.h"
#include "analyzer/load/snapshot_file.h"
#include "common/error.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FOLDER_DEPTH = 32, MAX_SLOTS = 1 << 24, ID_DIGITS = 16 };

struct catalog {
    GPtrArray *problems;
    GStringChunk *strings;
    GPtrArray *images;
    GHashTable *by_id;    /* uint64_t * -> struct image */
    GHashTable *by_token; /* -> struct run */
    GPtrArray *runs;
    GHashTable *latest_tests;
};

static void run_free(void *pointer)
{
    struct run *run = pointer;
    g_free(run->id);
    run_file_free(run->file);
    g_ptr_array_unref(run->images);
    g_free(run);
}

struct catalog *catalog_new(GPtrArray *problems)
{
    struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){
        .problems = problems,
        .strings = g_string_chunk_new(4096),
        .images = g_ptr_array_new_with_free_func(g_free),
        .by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .by_token = g_hash_table_new(g_str_hash, g_str_equal),
        .runs = g_ptr_array_new_with_free_func(run_free),
    };
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    g_ptr_array_unref(catalog->runs);
    g_clear_pointer(&catalog->latest_tests, g_hash_table_unref);
    g_hash_table_unref(catalog->by_token);
    g_hash_table_unref(catalog->by_id);
    g_ptr_array_unref(catalog->images);
    g_string_chunk_free(catalog->strings);
    g_free(catalog);
}

static const char *intern(struct catalog *catalog, const char *text)
{
    return g_string_chunk_insert_const(catalog->strings, text);
}

static const char *intern_folder_of(struct catalog *catalog, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return intern(catalog, folder);
}

static struct run *run_named(struct catalog *catalog, const char *id, const char *folder)
{
    struct run *run = g_hash_table_lookup(catalog->by_token, id);
    if (run)
        return run;
    run = g_new(struct run, 1);
    *run = (struct run){.id = g_strdup(id), .folder = folder, .images = g_ptr_array_new()};
    g_hash_table_insert(catalog->by_token, run->id, run);
    g_ptr_array_add(catalog->runs, run);
    return run;
}

static void describe_command(struct catalog *catalog, const struct record_slot *slot,
                             struct image *image)
{
    g_auto(GStrv) words = slot_arguments(slot);
    g_autofree char *program = g_path_get_basename(words[0]);
    image->program = intern(catalog, program);
    image->test_keys[0] = test_key(slot->command_hash, slot->directory);
    for (size_t skipped = 1; skipped <= INTERPRETER_WORDS && words[skipped]; skipped++) {
        uint64_t hash = 0;
        for (char **word = words + skipped; *word; word++)
            hash = command_hash_add(hash, *word);
        image->test_keys[skipped] = test_key(hash, slot->directory);
    }
}

/* An image that was given twice is listed once. */
static struct image *image_of(struct catalog *catalog, const struct record_slot *slot,
                              const char *folder)
{
    struct image *image = g_hash_table_lookup(catalog->by_id, &slot->id);
    if (image && image->pid == slot->pid && image->kind == slot->kind &&
        image->started_at == slot->started_at && g_str_equal(image->host, slot->host))
        return image;
    image = g_new(struct image, 1);
    *image = (struct image){
        .id = slot->id,
        .started_at = slot->started_at,
        .exports_seen = slot->exports_seen,
        .pid = slot->pid,
        .parent_pid = slot->parent_pid,
        .rank = slot->rank,
        .kind = slot->kind,
        .end = slot->end,
        .status = slot->status,
        .flags = slot->flags,
        .token = intern(catalog, slot->run),
        .host = intern(catalog, slot->host),
        .job = intern(catalog, slot->job),
        .own_test = *slot->test ? intern(catalog, slot->test) : NULL,
        .folder = folder,
    };
    describe_command(catalog, slot, image);
    g_ptr_array_add(catalog->images, image);
    g_hash_table_insert(catalog->by_id, &image->id, image);
    return image;
}

static void add_slots(struct catalog *catalog, const char *path)
{
    GError *error = NULL;
    int file = open_regular_file(path, NULL, &error);
    const char *folder = intern_folder_of(catalog, path);
    size_t count = file < 0 ? 0 : (size_t)lseek(file, 0, SEEK_END) / sizeof(struct record_slot) + 1;
    if (count > MAX_SLOTS + 1) {
        (void)FAIL(&error, "%s lists more than the limit of %d processes", path, MAX_SLOTS);
        count = 0;
    }
    for (size_t index = 0; index < count; index++) {
        struct record_slot slot;
        if (slot_read(file, index, path, &slot, error ? NULL : &error) != SLOT_READ ||
            slot.kind == SLOT_VOID)
            continue;
        struct image *image = image_of(catalog, &slot, folder);
        if (!image->slots_path) {
            image->slots_path = intern(catalog, path);
            image->slot_index = index;
        }
    }
    if (file >= 0)
        close(file);
    if (error)
        note_problem(catalog->problems, error);
}

static struct image *image_named_by(const struct catalog *catalog, const char *record_path)
{
    const char *dash = strrchr(record_path, '-');
    if (!dash || strlen(dash + 1) != ID_DIGITS + strlen(RECORD_SUFFIX))
        return NULL;
    uint64_t id = g_ascii_strtoull(dash + 1, NULL, 16);
    return g_hash_table_lookup(catalog->by_id, &id);
}

static void add_record(struct catalog *catalog, const char *path)
{
    const char *folder = intern_folder_of(catalog, path);
    const struct image *known = image_named_by(catalog, path);
    if (known && known->folder == folder)
        return;
    GError *error = NULL;
    struct record_header header;
    if (record_header_read(path, &header, &error))
        image_of(catalog, &header.slot, folder)->record_path = intern(catalog, path);
    else
        note_problem(catalog->problems, error);
}

static gboolean is_not_in(void *key, void *name, void *tests)
{
    return g_strcmp0(g_hash_table_lookup(tests, key), name) != 0;
}

/* The repeats of one suite all list the same tests. */
static void share_tests(struct catalog *catalog, struct run_file *file)
{
    GHashTable *latest = catalog->latest_tests;
    bool same = latest && g_hash_table_size(latest) == g_hash_table_size(file->tests) &&
                !g_hash_table_find(file->tests, is_not_in, latest);
    GHashTable **replaced = same ? &file->tests : &catalog->latest_tests;
    g_clear_pointer(replaced, g_hash_table_unref);
    *replaced = g_hash_table_ref(same ? latest : file->tests);
}

static struct run *add_run_file(struct catalog *catalog, const char *path)
{
    GError *error = NULL;
    struct run_file *file = run_file_read(path, &error);
    if (!file) {
        note_problem(catalog->problems, error);
        return NULL;
    }
    struct run *run = run_named(catalog, file->token, intern_folder_of(catalog, path));
    if (file->tests)
        share_tests(catalog, file);
    run_file_free(run->file);
    run->file = file;
    return run;
}

static void add_whole_run_file(struct catalog *catalog, const char *path)
{
    struct run *run = add_run_file(catalog, path);
    if (run)
        run->whole = true;
}

/* The order of a folder's files: a record is read only if no slot names it. */
static const struct {
    const char *suffix;
    void (*add)(struct catalog *catalog, const char *path);
} file_kinds[] = {
    {RUN_SUFFIX, add_whole_run_file},
    {SLOTS_SUFFIX, add_slots},
    {RECORD_SUFFIX, add_record},
};

/* "run-9" comes before "run-10". */
static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *list_folder(struct catalog *catalog, const char *folder, const char *token)
{
    GError *error = NULL;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, &error);
    if (!entries)
        note_problem(catalog->problems, error);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));)
        if (!token || is_slots_file_of(name, token))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, compare_names);
    return paths;
}

/* Returns how many files of ours it found. Links to folders are not followed. */
static size_t add_folder(struct catalog *catalog, const char *folder, int depth)
{
    g_autoptr(GPtrArray) paths = list_folder(catalog, folder, NULL);
    g_autoptr(GHashTable) ours = g_hash_table_new(NULL, NULL);
    for (size_t kind = 0; kind < G_N_ELEMENTS(file_kinds); kind++)
        FOR_EACH (char, path, paths)
            if (g_str_has_suffix(path, file_kinds[kind].suffix) &&
                !g_file_test(path, G_FILE_TEST_IS_DIR)) {
                file_kinds[kind].add(catalog, path);
                g_hash_table_add(ours, path);
            }
    size_t found = g_hash_table_size(ours);
    FOR_EACH (char, path, paths) {
        if (g_hash_table_contains(ours, path) || !g_file_test(path, G_FILE_TEST_IS_DIR) ||
            g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            continue;
        if (depth < MAX_FOLDER_DEPTH)
            found += add_folder(catalog, path, depth + 1);
        else
            ADD_TEXT(catalog->problems, "%s is more than %d folders deep", path, MAX_FOLDER_DEPTH);
    }
    return found;
}

void catalog_add_path(struct catalog *catalog, const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        if (!add_folder(catalog, path, 0))
            ADD_TEXT(catalog->problems, "%s holds no records", path);
    } else if (g_str_has_suffix(path, RUN_SUFFIX)) {
        /* A pattern such as `*` names the run's other files too. */
        add_run_file(catalog, path);
    } else if (g_str_has_suffix(path, SLOTS_SUFFIX)) {
        add_slots(catalog, path);
    } else if (!g_str_has_suffix(path, SNAPSHOT_SUFFIX)) {
        add_record(catalog, path);
    }
}

void catalog_add_run(struct catalog *catalog, const char *folder, const char *token)
{
    g_autofree char *run_path = run_file_path(folder, token);
    add_whole_run_file(catalog, run_path);
    g_autoptr(GPtrArray) paths = list_folder(catalog, folder, token);
    FOR_EACH (char, path, paths)
        add_slots(catalog, path);
}

bool catalog_join_core(struct catalog *catalog, struct core *core)
{
    struct image *match = core->record_path ? image_named_by(catalog, core->record_path) : NULL;
    g_autofree char *program = g_path_get_basename(core->command[0]);
    /* Without a record's name, only the process's pid and program tell. */
    FOR_EACH (struct image, image, core->record_path ? NULL : catalog->images) {
        if (image->pid != core->pid || image->kind == SLOT_LAUNCH || image->end == SLOT_END_EXEC ||
            !g_str_equal(image->program, program))
            continue;
        if (match)
            return false;
        match = image;
    }
    if (!match || match->core)
        return false;
    match->core = core;
    return true;
}

/* Without a supervisor's token, each tree of processes is a run. */
static struct run *run_of(struct catalog *catalog, const struct image *image, GHashTable *placed)
{
    if (*image->token)
        return run_named(catalog, image->token, image->folder);
    if (image->parent)
        return g_hash_table_lookup(placed, image->parent);
    g_autofree char *id = g_strdup_printf("%s-%016" PRIx64, image->host, image->id);
    return run_named(catalog, id, image->folder);
}

static void find_run_file(struct catalog *catalog, const struct run *run)
{
    g_autofree char *path = run_file_path(run->folder, run->id);
    if (!strchr(run->id, '/') && g_file_test(path, G_FILE_TEST_EXISTS))
        add_run_file(catalog, path);
}

const GPtrArray *catalog_runs(struct catalog *catalog)
{
    lineage_link(catalog->images);
    lineage_note_failed_ranks(catalog->images);
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    FOR_EACH (struct image, image, catalog->images) {
        struct run *run = run_of(catalog, image, placed);
        g_hash_table_insert(placed, image, run);
        g_ptr_array_add(run->images, image);
    }
    for (guint i = 0; i < catalog->runs->len; i++) {
        struct run *run = catalog->runs->pdata[i];
        if (!run->file)
            find_run_file(catalog, run);
        lineage_name_tests(run);
    }
    return catalog->runs;
}
