/* Prints, as JSON, all that the symbols module says of offsets in a binary.
 * Usage: describe FILE HEXADECIMAL-OFFSET... */
#include "analyzer/symbols/symbols.h"
#include "testcases/drivers/output.h"

static json_t *describe_frames(struct symbols *symbols, struct address address)
{
    static const char *const origins[] = {"program", "library", "runtime"};
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
    symbols_describe_code(symbols, address, frames);
    json_t *list = json_array();
    FOR_EACH (const struct frame, frame, frames)
        json_array_append_new(list,
                              json_pack("{so so si so ss}", "function", text(frame->function),
                                        "file", text(frame->file), "line", frame->line, "source",
                                        text(frame->source), "origin", origins[frame->origin]));
    return list;
}

static json_t *describe_variable(struct symbols *symbols, struct address address)
{
    const struct variable *variable = symbols_describe_variable(symbols, address);
    if (!variable)
        return NULL;
    return json_pack("{so so so si sb sb}", "type", text(variable->type), "member",
                     text(variable->member), "file", text(variable->file), "line", variable->line,
                     "is_array", variable->is_array, "behind_storage", variable->behind_storage);
}

int main(int argc, char **argv)
{
    static const char *const answers[] = {"unknown", "no", "yes"};
    struct symbols *symbols = symbols_new(&(struct symbols_settings){0});
    struct module module = {.path = argv[1]};
    for (int i = 2; i < argc; i++) {
        struct address address = {&module, strtoull(argv[i], NULL, 16)};
        const struct symbol *symbol = symbols_find(symbols, address);
        json_t *all = json_pack("{so so so? ss ss}", "symbol", text(symbol ? symbol->name : NULL),
                                "frames", describe_frames(symbols, address), "variable",
                                describe_variable(symbols, address), "only_returns",
                                answers[symbols_only_returns(symbols, address)], "throws",
                                answers[symbols_throws_system_error(symbols, address)]);
        print_line(all);
    }
    symbols_free(symbols);
    return 0;
}
