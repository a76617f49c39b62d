#include "analyzer/load/lineage.h"

#include <string.h>

/* Programs that start tests and are none themselves. */
static const char *const launchers[] = {
    "bash",    "cargo",   "ctest",  "dash",    "env",   "gmake",   "make",
    "meson",   "mpiexec", "mpirun", "ninja",   "orted", "orterun", "prted",
    "prterun", "sh",      "srun",   "timeout", "xargs", NULL,
};

static int compare_starts(const void *left_pointer, const void *right_pointer)
{
    const struct image *left = *(struct image *const *)left_pointer;
    const struct image *right = *(struct image *const *)right_pointer;
    if (left->host != right->host)
        return strcmp(left->host, right->host);
    if (left->started_at != right->started_at)
        return left->started_at < right->started_at ? -1 : 1;
    return (right->kind == SLOT_LAUNCH) - (left->kind == SLOT_LAUNCH);
}

static guint hash_process(const void *key)
{
    const struct image *image = key;
    return (guint)image->pid ^ g_direct_hash(image->token) ^ g_direct_hash(image->host);
}

static gboolean same_process(const void *left_key, const void *right_key)
{
    const struct image *left = left_key, *right = right_key;
    return left->pid == right->pid && left->host == right->host && left->token == right->token;
}

/* Otherwise the pid was merely given out again. */
static bool continues(const struct image *earlier, const struct image *image)
{
    return image->kind != SLOT_FORK &&
           (earlier->kind == SLOT_LAUNCH || earlier->end == SLOT_END_EXEC ||
            (earlier->end == SLOT_END_UNKNOWN && earlier->parent_pid == image->parent_pid));
}

void lineage_link(GPtrArray *images)
{
    g_ptr_array_sort(images, compare_starts);
    g_autoptr(GHashTable) latest = g_hash_table_new(hash_process, same_process);
    FOR_EACH (struct image, image, images) {
        struct image *earlier = g_hash_table_lookup(latest, image);
        if (earlier && continues(earlier, image)) {
            earlier->replaced = true;
            image->parent = earlier;
        } else {
            struct image key = {
                .pid = image->parent_pid, .host = image->host, .token = image->token};
            image->parent = g_hash_table_lookup(latest, &key);
        }
        g_hash_table_add(latest, image);
    }
}

static bool is_exec_of_parent(const struct image *image)
{
    return image->parent && image->parent->pid == image->pid;
}

static void find_command(struct run *run)
{
    FOR_EACH (struct image, image, run->images) {
        if (is_exec_of_parent(image))
            image->is_command = image->parent->is_command;
        else if (run->file && run->file->pid)
            image->is_command = !run->command && image->pid == run->file->pid;
        else
            image->is_command = !run->command;
        if (image->is_command)
            run->command = image;
    }
}

static const char *listed_test(const struct run *run, const struct image *image)
{
    GHashTable *tests = run->file ? run->file->tests : NULL;
    const char *name = NULL;
    for (size_t i = 0; tests && !name && i < G_N_ELEMENTS(image->test_keys); i++)
        name = g_hash_table_lookup(tests, &image->test_keys[i]);
    return name;
}

/* A name from the environment counts where it first appears. A harness's list of tests outranks one
 * that came from outside the run. */
static void name_by_harness(const struct run *run, struct image *image)
{
    const struct image *parent = image->parent;
    bool lists_tests = run->file && run->file->tests;
    const struct image *source = parent ? parent : run->images->pdata[0];
    const char *inherited = parent || lists_tests ? source->own_test : NULL;
    if (image->own_test && image->own_test != inherited) {
        image->test = image->own_test;
        image->leads_test = image->is_command;
    } else if (parent && parent->test) {
        image->test = parent->test;
        image->leads_test = is_exec_of_parent(image) && parent->leads_test;
    } else {
        image->test = listed_test(run, image);
        image->leads_test = image->test != NULL;
    }
}

static bool runs_pytest(const struct run *run)
{
    char **word = run->file ? run->file->command : NULL;
    for (int i = 0; word && word[i] && i <= INTERPRETER_WORDS; i++) {
        g_autofree char *program = g_path_get_basename(word[i]);
        if (g_str_has_prefix(program, "pytest"))
            return true;
    }
    return false;
}

static bool starts_rank(const struct image *image)
{
    const struct image *parent = image->parent;
    while (parent && parent->pid == image->pid)
        parent = parent->parent;
    return image->rank >= 0 && (!parent || parent->rank < 0);
}

static void name_by_program(const struct run *run, struct image *image, bool has_harness)
{
    bool lists_tests = run->file && run->file->tests;
    image->test = image->program;
    image->leads_test = image->is_command || starts_rank(image);
    image->is_launcher =
        g_strv_contains(launchers, image->program) || (image->is_command && lists_tests);
    image->is_helper = image->is_launcher || image->replaced || (has_harness && !image->leads_test);
    if (image->is_command && run->file && !image->parent) {
        /* A script is known by its own name, not its interpreter's. */
        const char *slash = strrchr(run->file->command[0], '/');
        image->test = slash ? slash + 1 : run->file->command[0];
    }
}

void lineage_name_tests(struct run *run)
{
    find_command(run);
    bool has_harness = runs_pytest(run);
    FOR_EACH (struct image, image, run->images) {
        name_by_harness(run, image);
        has_harness |= image->test != NULL;
    }
    bool has_test = false;
    FOR_EACH (struct image, image, run->images) {
        if (!image->test)
            name_by_program(run, image, has_harness);
        has_test |= !image->is_helper && image->kind != SLOT_LAUNCH;
    }
    if (!has_test && run->command)
        run->command->is_helper = run->command->is_launcher = false;
}
