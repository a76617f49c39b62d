#include "analyzer/symbols/macho_binary.h"

#include "analyzer/symbols/macho_file.h"
#include "analyzer/symbols/symbolizer.h"

#include <string.h>

enum { UUID_DIGITS = 32 };

struct macho_files {
    struct macho_file *best; /* a dSYM has all the symbols too */
    struct symbolizer *symbolizer;
    bool wants_symbolizer;
};

/* `strip` leaves one local symbol, as a note to the linker. */
static enum binary_state state_of(const struct macho_file *file)
{
    if (file->has_dwarf)
        return BINARY_COMPLETE;
    return file->local_symbols > 1 ? BINARY_NO_DWARF : BINARY_STRIPPED;
}

/* Keeps the file at `path` if it is this build and says more. Gives whether it is Mach-O at all. */
static bool consider(const char *path, const char *uuid, struct macho_file **best)
{
    g_autoptr(GPtrArray) parts = macho_file_read_all(path);
    for (unsigned i = 0; i < parts->len; i++) {
        const struct macho_file *part = parts->pdata[i];
        if (g_str_equal(part->uuid, uuid) && (!*best || state_of(part) > state_of(*best))) {
            g_clear_pointer(best, macho_file_free);
            *best = g_ptr_array_steal_index(parts, i);
            return true;
        }
    }
    return parts->len;
}

static bool open_files(struct binary *binary, const struct module *module, struct finder *finder)
{
    if (!module->path || !module->build_id || strlen(module->build_id) != UUID_DIGITS)
        return false;
    struct macho_file *best = NULL;
    if (consider(module->path, module->build_id, &best))
        binary->state = BINARY_MISMATCH;
    g_autofree char *name = g_path_get_basename(module->path);
    g_autofree char *beside =
        g_strconcat(module->path, ".dSYM/Contents/Resources/DWARF/", name, NULL);
    consider(beside, module->build_id, &best);
    const GPtrArray *others =
        best && best->has_dwarf ? NULL : finder_paths(finder, module->build_id);
    FOR_EACH (const char, path, others)
        consider(path, module->build_id, &best);
    if (!best)
        return false;
    g_autofree char *program = symbolizer_program();
    struct macho_files files = {.best = best, .wants_symbolizer = best->has_dwarf && program};
    binary->files = g_memdup2(&files, sizeof files);
    binary->state = best->has_dwarf && !program ? BINARY_NO_SYMBOLIZER : state_of(best);
    return true;
}

static void close_files(void *opened)
{
    struct macho_files *files = opened;
    g_clear_pointer(&files->symbolizer, symbolizer_stop);
    macho_file_free(files->best);
    g_free(files);
}

/* In a stripped file, the nearest symbol that is left would be a guess. */
static void list_symbols(void *opened, struct symbol_index *index)
{
    const struct macho_files *files = opened;
    if (state_of(files->best) != BINARY_STRIPPED)
        macho_file_list_symbols(files->best, index);
}

static void list_frames(void *opened, uint64_t offset, GPtrArray *frames)
{
    struct macho_files *files = opened;
    if (files->wants_symbolizer)
        files->symbolizer = symbolizer_start(files->best->path, files->best->cpu);
    files->wants_symbolizer = false;
    if (files->symbolizer)
        symbolizer_list_frames(files->symbolizer, files->best->base + offset, frames);
}

const struct binary_format macho_format = {open_files, close_files, list_symbols, list_frames};
