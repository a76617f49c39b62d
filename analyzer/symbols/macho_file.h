/* Reads what the analyzer needs of a 64-bit Mach-O file, which may be damaged or universal.
 * Offsets count from the image's header, as a record's do. */
#ifndef EXITSAN_MACHO_FILE_H
#define EXITSAN_MACHO_FILE_H

#include "analyzer/symbols/symbol_index.h"

/* The part of a file that is for one CPU. */
struct macho_file {
    char *path;
    char *uuid;      /* lower-case hexadecimal */
    const char *cpu; /* as LLVM names it */
    uint64_t base;   /* the address that the header is linked at */
    bool has_dwarf;
    uint32_t local_symbols;
    GBytes *bytes;
    GArray *sections;
    uint32_t symbols_at, symbol_count, names_at, names_size;
};

/* Every struct macho_file that has a UUID; none if `path` is anything else. */
GPtrArray *macho_file_read_all(const char *path);
void macho_file_free(struct macho_file *file);

/* Mach-O keeps no sizes, so each symbol is open-ended. */
void macho_file_list_symbols(const struct macho_file *file, struct symbol_index *index);

#endif
