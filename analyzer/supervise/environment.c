#include "analyzer/supervise/environment.h"

#include "analyzer/symbols/module.h"
#include "common/error.h"
#include "common/lists.h"
#include "preload/include/options_syntax.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRELOAD_SEPARATORS " :"
/* The loader also expands $ORIGIN and the like. */
#define PRELOAD_SPECIALS PRELOAD_SEPARATORS "$"

static char *own_folder(void)
{
    g_autofree char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        program = realpath((const char *)getauxval(AT_EXECFN), NULL);
    return g_path_get_dirname(program ? program : ".");
}

char *library_find(GError **error)
{
    static const char *const places[] = {".", EXITSAN_LIBRARY_FROM_BIN};
    g_autofree char *folder = own_folder();
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], PRELOAD_NAME, NULL);
        if (access(path, R_OK) == 0)
            return g_canonicalize_filename(path, NULL);
    }
    (void)FAIL(error, "cannot find " PRELOAD_NAME " in %s or %s/%s", folder, folder,
               EXITSAN_LIBRARY_FROM_BIN);
    return NULL;
}

static bool link_library(struct preload *preload, const char *target, GError **error)
{
    const char *parent = g_get_tmp_dir();
    if (strpbrk(parent, PRELOAD_SPECIALS) || !g_path_is_absolute(parent))
        parent = P_tmpdir;
    g_autofree char *folder = g_build_filename(parent, "exitsan-link-XXXXXX", NULL);
    /* Searchable, for a descendant that changes its user. */
    if (g_mkdtemp_full(folder, 0711)) {
        preload->library = g_build_filename(folder, PRELOAD_NAME, NULL);
        preload->link_folder = g_steal_pointer(&folder);
        if (symlink(target, preload->library) == 0)
            return true;
    }
    return FAIL(error, "LD_PRELOAD cannot hold the path %s, and no link can be made in %s: %s",
                target, parent, g_strerror(errno));
}

bool preload_init(struct preload *preload, GError **error)
{
    *preload = (struct preload){0};
    g_autofree char *path = library_find(error);
    if (path && strpbrk(path, PRELOAD_SPECIALS))
        return link_library(preload, path, error);
    preload->library = g_steal_pointer(&path);
    return preload->library != NULL;
}

void preload_deinit(struct preload *preload)
{
    if (preload->link_folder) {
        unlink(preload->library);
        rmdir(preload->link_folder);
    }
    g_free(preload->library);
    g_free(preload->link_folder);
}

/* An outer exitsan's library gives way, since two copies would each wrap the other. */
static char *preload_list(const char *library, const char *given)
{
    GString *list = g_string_new(library);
    g_auto(GStrv) paths = g_strsplit_set(given ? given : "", PRELOAD_SEPARATORS, -1);
    for (char **path = paths; *path; path++) {
        g_autofree char *name = g_path_get_basename(*path);
        if (**path && !g_str_equal(name, PRELOAD_NAME))
            g_string_append_printf(list, ":%s", *path);
    }
    return g_string_free(list, false);
}

static char *run_settings(const struct preload_settings *settings, GError **error)
{
    char quote = strchr(settings->folder, '"') ? '\'' : '"';
    if (strchr(settings->folder, quote)) {
        (void)FAIL(error, "cannot keep records in %s: its path holds both kinds of quote",
                   settings->folder);
        return NULL;
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "records=%c%s%c run=%s", quote, settings->folder, quote, settings->token);
    if (settings->provoke_threads && settings->provoke_memory)
        g_string_append(text, " provoke=\"threads,memory\"");
    else if (settings->provoke_threads || settings->provoke_memory)
        g_string_append(text, settings->provoke_threads ? " provoke=threads" : " provoke=memory");
    FOR_EACH (char, pool, settings->pools)
        g_string_append_printf(text, " pool=\"%s\"", pool);
    FOR_EACH (char, teardown, settings->teardowns)
        g_string_append_printf(text, " teardown=\"%s\"", teardown);
    return g_string_free(text, false);
}

char **preload_environment(const struct preload *preload, const struct preload_settings *settings,
                           GError **error)
{
    g_autofree char *run = run_settings(settings, error);
    if (!run)
        return NULL;
    g_autofree char *list = preload_list(preload->library, g_getenv("LD_PRELOAD"));
    /* gcc's ASan refuses to start behind another library without this. */
    g_autofree char *asan =
        g_strjoin(":", "verify_asan_link_order=0", g_getenv("ASAN_OPTIONS"), NULL);
    char **environment = g_environ_setenv(g_get_environ(), RUN_VARIABLE, run, true);
    environment = g_environ_setenv(environment, "LD_PRELOAD", list, true);
    return g_environ_setenv(environment, "ASAN_OPTIONS", asan, true);
}
