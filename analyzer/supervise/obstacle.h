/* Says from a program's file why the loader will not put the preload into it. */
#ifndef EXITSAN_OBSTACLE_H
#define EXITSAN_OBSTACLE_H

/* `program` is looked up as the shell does. Gives a clause such as "it is statically linked", or
 * null if nothing shows. The caller frees it. */
char *preload_obstacle(const char *program);

#endif
