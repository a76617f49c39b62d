/* The options of every command. The input is EXITSAN_OPTIONS and then the arguments, with a NUL
 * between each two. */
#include "analyzer/cli/options.h"
#include "preload/include/options_syntax.h"
#include "testcases/fuzz/common.h"

#include <math.h>
#include <string.h>

static void check_in_range(const struct options *options)
{
    g_autoptr(GPtrArray) functions = options_named_functions(options);
    g_assert(functions->len <= MAX_NAMED_FUNCTIONS);
    g_assert(isfinite(options->timeout) && options->timeout >= 0);
    g_assert(isfinite(options->hang_timeout) && options->hang_timeout >= 0);
    g_assert(options->error_exitcode <= UINT8_MAX && options->jobs > 0);
    g_assert(options->fail_on <= FAIL_ON_NEVER && options->color <= COLOR_NEVER);
    g_assert(options->provoke <= (PROVOKE_THREADS | PROVOKE_MEMORY));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GString) text = g_string_new_len((const char *)bytes, (gssize)size);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 0; at <= size; at += strlen(text->str + at) + 1)
        g_ptr_array_add(words, g_strdup(text->str + at));
    g_ptr_array_add(words, NULL);
    for (unsigned scope = FOR_RUN; scope & FOR_ALL; scope <<= 1) {
        struct options options;
        GError *error = NULL;
        char **all = (char **)words->pdata;
        if (check_outcome(options_init(&options, scope, all[0], all + 1, &error), &error))
            check_in_range(&options);
        options_deinit(&options);
    }
    return 0;
}
