/* Opens files whose paths come from a record, a core file or a binary, and so may name anything. */
#ifndef EXITSAN_SYMBOLS_FILES_H
#define EXITSAN_SYMBOLS_FILES_H

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

/* A descriptor for a regular file that is not empty, or -1. It never opens a FIFO or a device. */
int open_regular(const char *path, struct stat *status);
bool is_regular(const char *path);

/* Null unless `path` is an ELF file. It is mapped, and holds no descriptor. */
Elf *open_elf(const char *path);

/* The caller frees both. */
char *hexadecimal(const void *bytes, size_t size);
char *build_id_of(Elf *elf);

/* Null unless the section has contents in this file. */
Elf_Scn *section_named(Elf *elf, const char *name);

#endif
