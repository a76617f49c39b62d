#include "analyzer/supervise/obstacle.h"

#include "analyzer/load/side_file.h"

#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_INTERPRETERS = 4, SCRIPT_LINE_SIZE = 256 };

static bool has_loader(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

static bool is_foreign(const GElf_Ehdr *header)
{
    Elf64_Ehdr own;
    int file = open_regular_file("/proc/self/exe", NULL);
    bool known = file >= 0 && read(file, &own, sizeof own) == sizeof own;
    if (file >= 0)
        close(file);
    return known && (header->e_machine != own.e_machine ||
                     header->e_ident[EI_CLASS] != own.e_ident[EI_CLASS]);
}

static const char *binary_obstacle(int file)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    GElf_Ehdr header;
    const char *obstacle = NULL;
    if (elf && gelf_getehdr(elf, &header)) {
        if (is_foreign(&header))
            obstacle = "is built for another architecture than exitsan";
        else if (!has_loader(elf))
            obstacle = "is statically linked, so no library can be loaded into it";
    }
    elf_end(elf);
    return obstacle;
}

static const char *privilege_obstacle(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (status.st_mode & S_ISUID && status.st_uid != getuid())
        return "is setuid, so the loader ignores LD_PRELOAD";
    if (status.st_mode & S_ISGID && status.st_gid != getgid())
        return "is setgid, so the loader ignores LD_PRELOAD";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities, so the loader ignores LD_PRELOAD";
    return NULL;
}

static char *interpreter_of(int file)
{
    char line[SCRIPT_LINE_SIZE] = "";
    if (pread(file, line, sizeof line - 1, 0) < 2 || !g_str_has_prefix(line, "#!"))
        return NULL;
    const char *path = line + 2 + strspn(line + 2, " \t");
    return g_strndup(path, strcspn(path, " \t\n"));
}

char *preload_obstacle(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    for (int depth = 0; path && depth <= MAX_INTERPRETERS; depth++) {
        int file = open_regular_file(path, NULL);
        char *interpreter = file < 0 ? NULL : interpreter_of(file);
        const char *obstacle = file < 0 ? NULL : binary_obstacle(file);
        if (file >= 0)
            close(file);
        if (!obstacle && !interpreter)
            obstacle = privilege_obstacle(path);
        if (obstacle)
            return depth ? g_strdup_printf("its interpreter %s %s", path, obstacle)
                         : g_strdup_printf("it %s", obstacle);
        g_free(path);
        path = interpreter;
    }
    return NULL;
}
