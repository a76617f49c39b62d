/* The preload's thread-local variables, and the end of a thread.
 *
 * dyld's own storage comes from malloc at its first use, which a signal handler or an allocator's
 * lock cannot afford, and is freed before the thread's other destructors have run. With
 * -femulated-tls the compiler asks this file instead. Every variable starts as zeroes. */
#include "preload/platform/darwin/darwin.h"

#include <limits.h>

enum { BLOCK_SIZE = 4096, ALIGNMENT = 16 };

struct block {
    void (*end_action)(void);
    unsigned rounds; /* of the thread's key destructors */
    _Alignas(ALIGNMENT) char variables[];
};

/* What the compiler emits for each variable. */
struct variable {
    size_t size, alignment;
    size_t offset; /* 0 until it is first used */
    const void *initial;
};

static pthread_key_t key_plus_one;
static size_t used = sizeof(struct block);

/* Waits for the last round, so that the program's own destructors are part of the thread's life. */
static void on_key_destroyed(void *value)
{
    struct block *block = value;
    pthread_setspecific(key_plus_one - 1, block);
    if (++block->rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        return;
    if (block->end_action)
        block->end_action();
    pthread_setspecific(key_plus_one - 1, NULL);
    platform_unmap(block, BLOCK_SIZE);
}

static NOINLINE struct block *new_block(void)
{
    /* Threads that can have none share this one, which may confuse a record but harms nothing. */
    static _Alignas(ALIGNMENT) char last_resort[BLOCK_SIZE];
    pthread_key_t key;
    if (!LOAD(key_plus_one) && pthread_key_create(&key, on_key_destroyed) == 0 &&
        !REPLACE(key_plus_one, 0, key + 1))
        pthread_key_delete(key);
    struct block *block = LOAD(key_plus_one) ? platform_map(BLOCK_SIZE) : NULL;
    if (!block)
        return (struct block *)last_resort;
    pthread_setspecific(key_plus_one - 1, block);
    return block;
}

static struct block *own_block(void)
{
    struct block *block = likely(LOAD(key_plus_one)) ? pthread_getspecific(key_plus_one - 1) : NULL;
    return likely(block) ? block : new_block();
}

void *__emutls_get_address(struct variable *variable)
{
    if (unlikely(!LOAD(variable->offset)))
        REPLACE(variable->offset, 0, ADD(used, round_up(variable->size, ALIGNMENT)));
    return (char *)own_block() + LOAD(variable->offset);
}

void platform_at_thread_end(void (*action)(void))
{
    own_block()->end_action = action;
}
