/* What the preload needs to know of the allocator in order to hold blocks back from it. */
#include "preload/platform/linux/elf_tables.h"

#include <malloc.h>

enum allocator { ALLOCATOR_NOT_SEEN, ALLOCATOR_GLIBC, ALLOCATOR_OTHER, ALLOCATOR_OPAQUE };
enum { LARGEST_CACHED_BLOCK = 1032 };

DECLARE_REAL(free);
DECLARE_REAL(malloc_usable_size);

/* glibc writes this to the second word of each block in its per-thread cache, in order to catch a
 * second free. Holding such a block back would hide that abort. */
static uintptr_t cache_key;
static bool cache_key_known;

static enum allocator allocator(void)
{
    static enum allocator kind;
    if (likely(PEEK(kind)))
        return kind;
    const struct link_map *map = elf_next_definer("free");
    /* A sanitizer has a quarantine of its own, and would take held blocks for leaks. */
    if (map != elf_next_definer("malloc_usable_size") ||
        elf_find_symbol(map, "__sanitizer_set_report_path"))
        STORE(kind, ALLOCATOR_OPAQUE);
    else
        STORE(kind, map == elf_libc_map() ? ALLOCATOR_GLIBC : ALLOCATOR_OTHER);
    return kind;
}

bool platform_knows_heap(void)
{
    return allocator() != ALLOCATOR_OPAQUE;
}

size_t platform_block_size(void *block)
{
    if (!platform_knows_heap() || (uintptr_t)block % sizeof(void *))
        return 0;
    size_t size = REAL(malloc_usable_size)(block);
    return size >= 2 * sizeof cache_key && cache_key && ((uintptr_t *)block)[1] == cache_key ? 0
                                                                                             : size;
}

bool platform_free(void *block)
{
    if (PEEK(cache_key_known) || allocator() != ALLOCATOR_GLIBC) {
        REAL(free)(block);
        return true;
    }
    /* The first small block that is freed goes to an empty cache, where it stays this thread's. */
    size_t size = platform_block_size(block);
    bool teaches = size && size <= LARGEST_CACHED_BLOCK && !SWAP(cache_key_known, true);
    volatile uintptr_t *words = block;
    if (teaches)
        words[1] = 0;
    REAL(free)(block);
    if (teaches)
        STORE(cache_key, words[1]);
    return teaches;
}
