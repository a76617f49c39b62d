#include "analyzer/symbols/files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Files of /proc pass for regular and may block or lose data when read, but their size is 0. */
static bool holds_data(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size > 0;
}

bool is_regular(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 && holds_data(&status);
}

int open_regular(const char *path, struct stat *status)
{
    if (!is_regular(path))
        return -1;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor >= 0 && (fstat(descriptor, status) != 0 || !holds_data(status))) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

Elf *open_elf(const char *path)
{
    struct stat status;
    int descriptor = open_regular(path, &status);
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0))
        g_clear_pointer(&elf, elf_end);
    close(descriptor);
    return elf;
}

char *hexadecimal(const void *bytes, size_t size)
{
    GString *text = g_string_sized_new(2 * size);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", ((const unsigned char *)bytes)[i]);
    return g_string_free(text, false);
}

char *build_id_of(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 ? hexadecimal(bytes, size) : NULL;
}

Elf_Scn *section_named(Elf *elf, const char *name)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return section;
    }
    return NULL;
}
