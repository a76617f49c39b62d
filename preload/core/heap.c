#include "preload/core/heap.h"

#include "preload/core/index.h"
#include "preload/core/record.h"
#include "preload/core/settings.h"
#include "preload/core/stacks.h"
#include "preload/core/teardown.h"
#include "preload/core/threads.h"
#include "preload/core/touches.h"

enum {
    MOST_BLOCKS = 1 << 16,
    MOST_BYTES = 64 << 20,
    /* Past this, each handler holds only its first few, so that one cannot use up the rest. */
    SHARED_BLOCKS = MOST_BLOCKS / 4 * 3,
    BLOCKS_PER_HANDLER = 128,
    /* Blocks are chained by the granule that they start in, and none is longer than its granule. */
    SMALL_BITS = 9,
    LARGE_BITS = 17,
    BUCKETS = 1 << 14,
};

struct held {
    uintptr_t start; /* 0 once it has been let go */
    uint32_t size : 18;
    uint32_t bucket : 14;
    uint32_t next;
    record_ref stack;
    uint32_t circumstance;
};

/* What a run of blocks has in common. */
struct circumstance {
    struct record_actor actor;
    record_time at;
    const struct record_teardown *teardown; /* null once that has ended */
};

struct table {
    uint32_t buckets[BUCKETS];
    struct held blocks[MOST_BLOCKS];
    struct circumstance circumstances[MOST_BLOCKS];
};

uint32_t heap_learning = true;
THREAD_LOCAL void (*heap_observer)(const void *block);

/* Writers take `writing` or do without; readers take nothing. Blocks leave newest first, so the
 * one that leaves is always at the head of its chain. */
static struct {
    void *table;
    bool writing;
    bool outlives_teardown; /* and so keeps teardown_watch up */
    uint32_t count, circumstances, ever_held, in_handler;
    size_t bytes;
    uintptr_t lowest, highest;
} heap = {.lowest = UINTPTR_MAX};

static uint32_t *bucket_of(struct table *table, uintptr_t address, unsigned bits)
{
    return &table->buckets[((address >> bits) + (uintptr_t)bits * 1021) % BUCKETS];
}

static struct held *search_chain(struct table *table, const uint32_t *chain, uintptr_t address)
{
    /* Ids fall along a chain, which also ends a walk that has raced with a writer. */
    for (uint32_t id = LOAD(*chain), last = MOST_BLOCKS; id && id < last;) {
        struct held *block = &table->blocks[last = id];
        uintptr_t start = LOAD(block->start);
        if (address - start < block->size && LOAD(block->start) == start)
            return block;
        id = PEEK(block->next);
    }
    return NULL;
}

static struct held *find_block(uintptr_t address, bool at_start)
{
    struct table *table = LOAD(heap.table);
    if (address < PEEK(heap.lowest) || address >= PEEK(heap.highest))
        return NULL;
    static const unsigned granules[] = {SMALL_BITS, LARGE_BITS};
    struct held *block = NULL;
    for (size_t i = 0; i < COUNT_OF(granules) && !block; i++) {
        block = search_chain(table, bucket_of(table, address, granules[i]), address);
        uintptr_t earlier = address - ((uintptr_t)1 << granules[i]);
        if (!block && !at_start)
            block = search_chain(table, bucket_of(table, earlier, granules[i]), address);
    }
    return block;
}

static struct grave grave_of(const struct held *block)
{
    const struct circumstance *how =
        &((struct table *)heap.table)->circumstances[block->circumstance];
    return (struct grave){.start = block->start,
                          .size = block->size,
                          .ended_at = how->at,
                          .kind = GRAVE_FREED,
                          .ended = block->stack,
                          .actor = how->actor};
}

/* In the middle of its stride, so that an offset of either sign still names the block. */
static uintptr_t poison_of(uint32_t id)
{
    return PLATFORM_POISON + (uintptr_t)id * PLATFORM_POISON_STRIDE + PLATFORM_POISON_STRIDE / 2;
}

bool heap_find_grave(uintptr_t address, struct grave *grave)
{
    uintptr_t id = (address - PLATFORM_POISON) / PLATFORM_POISON_STRIDE;
    const struct held *block = id && id <= LOAD(heap.count)
                                   ? &((struct table *)heap.table)->blocks[id]
                                   : find_block(address, false);
    if (block)
        *grave = grave_of(block);
    return block;
}

void heap_poison_pointers_in(uintptr_t object)
{
    /* Its size is not known. A neighbour's pointer to such a block dangles just the same. */
    enum { LOOKED_AT = 64 };
    struct table *table = LOAD(heap.table);
    if (!settings.provoke_memory || !table || !object || object % sizeof object)
        return;
    for (uintptr_t at = object; at < object + LOOKED_AT && platform_is_readable(at);
         at += sizeof at) {
        uintptr_t pointer = PEEK(*(uintptr_t *)at);
        const struct held *block = find_block(pointer, false);
        if (block && table->circumstances[block->circumstance].actor.handler == self.actor.handler)
            REPLACE(*(uintptr_t *)at, pointer,
                    poison_of((uint32_t)(block - table->blocks)) + (pointer - block->start));
    }
}

static uint32_t current_circumstance(struct table *table)
{
    struct circumstance *last = &table->circumstances[heap.circumstances];
    if (last->teardown != self.teardown || last->actor.handler != self.actor.handler)
        table->circumstances[++heap.circumstances] =
            (struct circumstance){*thread_actor(), image_now(), self.teardown};
    return heap.circumstances;
}

static void append(struct table *table, uintptr_t *words, size_t size, uintptr_t caller)
{
    uint32_t id = heap.count + 1;
    struct held *block = &table->blocks[id];
    uint32_t *chain =
        bucket_of(table, (uintptr_t)words, size <= 1 << SMALL_BITS ? SMALL_BITS : LARGE_BITS);
    *block = (struct held){
        .start = (uintptr_t)words,
        .size = (uint32_t)size,
        .bucket = (uint32_t)(chain - table->buckets),
        .next = *chain,
        .stack = stack_here(caller),
        .circumstance = current_circumstance(table),
    };
    size_t overwritten = settings.provoke_memory ? size / sizeof *words : 1;
    for (size_t i = 0; i < overwritten; i++)
        words[i] = poison_of(id);
    heap.bytes += size;
    heap.ever_held++;
    heap.in_handler++;
    STORE(heap.lowest, smaller(heap.lowest, block->start));
    if (block->start + size > heap.highest)
        STORE(heap.highest, block->start + size);
    STORE(heap.count, id);
    STORE(*chain, id);
}

static bool has_room(void)
{
    uint32_t count = PEEK(heap.count);
    return PEEK(heap.bytes) < MOST_BYTES && count < MOST_BLOCKS - 1 &&
           (count < SHARED_BLOCKS || PEEK(heap.in_handler) < BLOCKS_PER_HANDLER);
}

static bool hold(void *block, uintptr_t caller)
{
    if (!has_room()) {
        record_header()->dropped[DROP_FREED_BLOCKS]++; /* not atomic: a million may come */
        return false;
    }
    if (!platform_knows_heap()) {
        image_set_flags(SLOT_FOREIGN_HEAP);
        return false;
    }
    size_t size = platform_block_size(block);
    if (size >= 1 << LARGE_BITS) { /* likely a mapping of its own, whose loss is evidence enough */
        struct grave grave = grave_here(GRAVE_FREED, (uintptr_t)block, size, stack_here(caller));
        graves_add(&grave);
        return false;
    }
    struct table *table = lazy_table(&heap.table, sizeof *table);
    if (!table || size < sizeof(uintptr_t) || SWAP(heap.writing, true))
        return false;
    bool room = has_room();
    if (room)
        append(table, block, size, caller);
    STORE(heap.writing, false);
    return room;
}

bool heap_intercept(void *block, uintptr_t caller)
{
    if (!block || !PEEK(teardown_watch) || !image_is_watched())
        return false;
    if (unlikely(heap_observer))
        heap_observer(block);
    struct held *held = find_block((uintptr_t)block, true);
    if (unlikely(held) && held->start == (uintptr_t)block) {
        struct grave grave = grave_of(held);
        touch_grave(TOUCH_FREE, LOCK_NONE, (uintptr_t)block, &grave, stack_here(caller));
        /* The first free, at last, so that the caller's second one does what it always did. */
        if (SWAP(held->start, 0))
            platform_free(block);
        return false;
    }
    return self.actor.teardown && hold(block, caller);
}

void heap_free(void *block, uintptr_t caller)
{
    if (!heap_intercept(block, caller) && platform_free(block) && PEEK(heap_learning))
        STORE(heap_learning, false);
}

static bool begin_writing(void)
{
    for (int tries = 0; tries < 1000; tries++) {
        if (!SWAP(heap.writing, true))
            return true;
        platform_yield();
    }
    return false;
}

static void keep_watching(bool wanted)
{
    if (wanted != heap.outlives_teardown)
        ADD(teardown_watch, wanted ? 1 : -1U);
    heap.outlives_teardown = wanted;
}

/* Frees the newest blocks, for as long as they are that teardown's; null is any that has ended. */
static void let_go(const struct record_teardown *teardown)
{
    struct table *table = heap.table;
    for (struct held *block; heap.count; STORE(heap.count, heap.count - 1)) {
        block = &table->blocks[heap.count];
        if (table->circumstances[block->circumstance].teardown != teardown)
            break;
        STORE(table->buckets[block->bucket], block->next);
        heap.bytes -= block->size;
        platform_free((void *)SWAP(block->start, 0));
    }
    heap.circumstances = table->blocks[heap.count].circumstance;
}

void heap_teardown_ends(const struct record_teardown *teardown)
{
    struct table *table = LOAD(heap.table);
    if (!table || !LOAD(heap.count) || !begin_writing())
        return;
    if (teardown->kind != TEARDOWN_NAMED && !settings.provoke_memory)
        let_go(teardown);
    for (uint32_t i = heap.circumstances; i && table->circumstances[i].at >= teardown->began_at;
         i--)
        if (table->circumstances[i].teardown == teardown)
            table->circumstances[i].teardown = NULL;
    keep_watching(heap.count);
    STORE(heap.writing, false);
}

void heap_make_room(void)
{
    heap_handler_begins();
    if ((PEEK(heap.count) < MOST_BLOCKS / 2 && PEEK(heap.bytes) < MOST_BYTES / 2) ||
        !begin_writing())
        return;
    let_go(NULL);
    keep_watching(heap.count);
    STORE(heap.writing, false);
}

uint32_t heap_handler_begins(void)
{
    STORE(heap.in_handler, 0);
    return PEEK(heap.ever_held);
}

void heap_after_fork(void)
{
    heap.writing = heap.outlives_teardown = false;
    keep_watching(heap.count);
}
