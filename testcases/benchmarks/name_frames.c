/* Names addresses as a finding's frames are named. Usage: name_frames FILE HEXADECIMAL-OFFSET... */
#include "analyzer/symbols/symbols.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    struct symbols *symbols = symbols_new(&(struct symbols_settings){0});
    struct module module = {.path = argv[1]};
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func((GDestroyNotify)frame_free);
    for (int i = 2; i < argc; i++) {
        struct address address = {&module, strtoull(argv[i], NULL, 16)};
        symbols_describe_code(symbols, address, frames);
    }
    FOR_EACH (const struct frame, frame, frames)
        if (frame->function && frame->file)
            printf("%s %s:%u\n", frame->function, frame->file, frame->line);
    symbols_free(symbols);
    return 0;
}
