// A failed lookup keeps its reference to an interned name. A pool can count such references when it
// ends, but cannot say whose they are. With four macros, exitsan can.
//
//   gcc -g -I../preload/include dangling_pool_entry.c && exitsan ./a.out
//
// EXPECT: error|warning dangling-pool-entry "symbol names"
#include <exitsan.h>
#include <stdio.h>
#include <string.h>

struct name {
    const char *text;
    int references;
};

static struct name pool[16];

static struct name *intern(const char *text)
{
    struct name *name = pool;
    while (name->text && strcmp(name->text, text) != 0)
        name++;
    name->text = text;
    name->references++;
    EXITSAN_POOL_ACQUIRE(pool, name);
    return name;
}

static void release(struct name *name)
{
    name->references--;
    EXITSAN_POOL_RELEASE(pool, name);
}

static void look_up(const char *symbol)
{
    struct name *name = intern(symbol); // ROLE: create
    if (strcmp(name->text, "main") != 0) {
        printf("%s is not defined\n", name->text);
#ifdef FIXED
        release(name);
#endif
        return;
    }
    printf("found %s\n", name->text);
    release(name);
}

int main(void)
{
    EXITSAN_POOL_CREATE(pool, "symbol names");
    look_up("main");
    look_up("helper");
    EXITSAN_POOL_DESTROY(pool); // ROLE: destroy
}
