/* Says from a program's file why the loader will not put the preload into it. */
#ifndef EXITSAN_OBSTACLE_H
#define EXITSAN_OBSTACLE_H

#include <stdbool.h>

enum { MAX_INTERPRETERS = 4 };

struct obstacle {
    const char *clause; /* follows the file's name: "is statically linked" */
    const char *remedy;
};

/* Null if nothing shows in that file itself. */
const struct obstacle *file_obstacle(const char *path);

bool is_foreign_binary(const char *path);
/* The words of a script's #! line, at least one; null for any other file. The caller frees them. */
char **script_interpreter(const char *path);

/* The loader that an ELF program names, or null. The caller frees it. */
char *program_loader(const char *path);

/* `program` is looked up as the shell does. Gives a clause such as "it is statically linked", or
 * null if nothing shows. The caller frees it. */
char *preload_obstacle(const char *program);

#endif
