#include "analyzer/cli/exports.h"

#include "analyzer/cli/nearest.h"
#include "analyzer/load/image.h"
#include "analyzer/symbols/elf_file.h"

struct missing_exports {
    GPtrArray *functions; /* char * */
    guint pool_functions;
    uint64_t seen;
    bool saw_process;
    GHashTable *modules; /* their paths; gathered only while something is missing */
};

struct missing_exports *missing_exports_new(const struct options *options)
{
    struct missing_exports *exports = g_new0(struct missing_exports, 1);
    exports->functions = options_named_functions(options);
    exports->pool_functions =
        exports->functions->len - (options->teardowns ? options->teardowns->len : 0);
    exports->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return exports;
}

void missing_exports_free(struct missing_exports *exports)
{
    g_ptr_array_unref(exports->functions);
    g_hash_table_unref(exports->modules);
    g_free(exports);
}

static bool is_missing(const struct missing_exports *exports, guint index)
{
    return exports->saw_process && !(exports->seen >> index & 1);
}

static void note_modules(struct missing_exports *exports, const struct run *run,
                         struct image *image)
{
    struct process *process = image_open(run, image, NULL);
    if (!process)
        return;
    FOR_EACH (const struct record_module, module, record_all(process->record, RECORD_MODULE))
        if (!(module->flags & MODULE_EXITSAN))
            g_hash_table_add(exports->modules, g_strdup(module->path));
    process_free(process);
}

void missing_exports_note(struct missing_exports *exports, const struct run *run)
{
    FOR_EACH (struct image, image, run->images) {
        exports->seen |= image->exports_seen;
        exports->saw_process = true;
    }
    bool any_missing = false;
    for (guint i = 0; i < exports->functions->len; i++)
        any_missing |= is_missing(exports, i);
    FOR_EACH (struct image, image, any_missing ? run->images : NULL)
        note_modules(exports, run, image);
}

static void offer_module(void *path, void *value G_GNUC_UNUSED, void *context)
{
    struct nearest *nearest = context;
    Elf *elf = open_elf(path);
    struct symbol_table table;
    symbol_table_init(&table, elf, ".dynsym");
    GElf_Sym symbol;
    for (const char *name; (name = symbol_table_next(&table, &symbol));)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && !g_str_equal(name, nearest->wanted))
            nearest_offer(nearest, name);
    elf_end(elf);
}

void missing_exports_tell(const struct missing_exports *exports, GPtrArray *problems)
{
    for (guint i = 0; i < exports->functions->len; i++) {
        if (!is_missing(exports, i))
            continue;
        struct nearest nearest = {.wanted = exports->functions->pdata[i]};
        g_hash_table_foreach(exports->modules, offer_module, &nearest);
        g_autofree char *advice = nearest.best
                                      ? g_strdup_printf("did you mean %s?", nearest.best)
                                      : g_strdup("`nm -D LIBRARY` lists what a library exports");
        ADD_TEXT(problems, "--%s: no module exports %s; %s",
                 i < exports->pool_functions ? "pool" : "teardown", nearest.wanted, advice);
        g_free(nearest.best);
    }
}
