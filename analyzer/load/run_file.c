#include "analyzer/load/run_file.h"

#include "analyzer/load/side_file.h"
#include "common/error.h"
#include "common/json.h"
#include "preload/include/record_format.h"

#include <inttypes.h>

#define RUN_FORMAT "exitsan_run"
enum { RUN_VERSION = 1 };

char *run_file_path(const char *folder, const char *token)
{
    return g_strconcat(folder, "/", token, RUN_SUFFIX, NULL);
}

GHashTable *test_table_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
}

uint64_t test_key(uint64_t command_hash, const char *directory)
{
    char as_in_slot[sizeof((struct record_slot *)0)->directory];
    g_strlcpy(as_in_slot, directory, sizeof as_in_slot);
    return command_hash_add(command_hash, as_in_slot);
}

static void pack_test(void *key, void *name, void *tests)
{
    g_autofree char *digits = g_strdup_printf("%016" PRIx64, *(uint64_t *)key);
    json_object_set_new(tests, digits, side_text_pack(name));
}

bool run_file_create(const struct run_file *run, const char *folder, GError **error)
{
    json_t *command = json_array(), *tests = json_object();
    for (char **word = run->command; *word; word++)
        json_array_append_new(command, side_text_pack(*word));
    if (run->tests)
        g_hash_table_foreach(run->tests, pack_test, tests);
    json_t *line = json_pack("{si ss so sb so}", RUN_FORMAT, RUN_VERSION, "token", run->token,
                             "command", command, "provoked", run->provoked, "tests", tests);
    g_autofree char *path = run_file_path(folder, run->token);
    return side_file_create(path, line, error);
}

bool run_file_note_launch(const struct run_file *run, const char *folder, GError **error)
{
    g_autofree char *path = run_file_path(folder, run->token);
    return side_file_append(path, json_pack("{si}", "pid", run->pid), error);
}

bool run_file_note_end(const struct run_file *run, const char *folder, GError **error)
{
    json_t *line =
        json_pack("{si sb sb so}", "wait_status", run->wait_status, "hung", run->hung, "timed_out",
                  run->timed_out, "obstacle", side_text_pack(run->obstacle));
    g_autofree char *path = run_file_path(folder, run->token);
    return side_file_append(path, line, error);
}

static GHashTable *unpack_tests(json_t *tests)
{
    GHashTable *table = json_object_size(tests) ? test_table_new() : NULL;
    const char *digits = NULL;
    json_t *name = NULL;
    json_object_foreach (tests, digits, name) {
        uint64_t key = g_ascii_strtoull(digits, NULL, 16);
        g_hash_table_insert(table, g_memdup2(&key, sizeof key), side_text_unpack(name));
    }
    return table;
}

struct run_file *run_file_read(const char *path, GError **error)
{
    json_auto_t *file = side_file_read(path, RUN_FORMAT, RUN_VERSION, error);
    if (!file)
        return NULL;
    const char *token = member_text(file, "token");
    const json_t *command = json_object_get(file, "command");
    const json_t *wait_status = json_object_get(file, "wait_status");
    if (!token || !*token || !json_is_string(json_array_get(command, 0))) {
        (void)FAIL(error, "%s is damaged: it names no run or no command", path);
        return NULL;
    }
    struct run_file *run = g_new(struct run_file, 1);
    *run = (struct run_file){
        .token = g_strdup(token),
        .command = g_new0(char *, json_array_size(command) + 1),
        .provoked = member_is_true(file, "provoked"),
        .tests = unpack_tests(json_object_get(file, "tests")),
        .pid = (int)member_integer(file, "pid"),
        .complete = json_is_integer(wait_status),
        .wait_status = (int)json_integer_value(wait_status),
        .hung = member_is_true(file, "hung"),
        .timed_out = member_is_true(file, "timed_out"),
        .obstacle = side_text_unpack(json_object_get(file, "obstacle")),
    };
    for (size_t i = 0; json_is_string(json_array_get(command, i)); i++)
        run->command[i] = side_text_unpack(json_array_get(command, i));
    return run;
}

void run_file_free(struct run_file *run)
{
    if (!run)
        return;
    g_free(run->token);
    g_strfreev(run->command);
    g_clear_pointer(&run->tests, g_hash_table_unref);
    g_free(run->obstacle);
    g_free(run);
}
