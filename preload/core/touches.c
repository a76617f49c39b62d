#include "preload/core/touches.h"

#include "preload/core/handlers.h"
#include "preload/core/heap.h"
#include "preload/core/index.h"
#include "preload/core/modules.h"
#include "preload/core/record.h"
#include "preload/core/stacks.h"
#include "preload/core/threads.h"

/* Candidates in static storage are mostly innocent, and must not crowd out the rest. */
enum { MOST_CANDIDATES = 1 << 16, MOST_CERTAIN = 1 << 12 };

THREAD_LOCAL uintptr_t touches_refused_caller;
static THREAD_LOCAL struct record_touch *refused;

struct record_touch *touch_note(struct record_touch touch)
{
    if (!record_ready())
        return NULL;
    if (!touch.actor.tid)
        touch.actor = *thread_actor();
    touch.place = modules_place(touch.address);
    uint64_t key = index_key(INDEX_TOUCH, (uint64_t)touch.stack << 32 | touch.grave);
    key = hash_add(key, (uint64_t)image.forks << 48 | (uint64_t)touch.action << 32 |
                            touch.actor.started);
    key = hash_add(key, touch.place & PLACE_IN_MODULE ? touch.place : 0);
    struct record_touch *entry = record_at((record_ref)index_find(key));
    if (entry) {
        entry->last_at = image_now();
        return entry;
    }
    static uint32_t counts[2];
    bool candidate = !touch.grave && touch.action <= TOUCH_DESTROY;
    if (index_is_full() ||
        ADD(counts[candidate], 1) >= (candidate ? MOST_CANDIDATES : MOST_CERTAIN) ||
        !(entry = record_new(sizeof *entry))) {
        record_dropped(DROP_TOUCHES);
        return NULL;
    }
    touch.head = entry->head;
    touch.first_at = touch.last_at = image_now();
    *entry = touch;
    index_add(key, record_publish(entry, RECORD_TOUCH));
    return entry;
}

struct record_touch *touch_grave(enum touch_action action, enum lock_kind lock, uintptr_t address,
                                 const struct grave *grave, record_ref stack)
{
    record_ref ref = grave_publish(grave);
    if (!ref) {
        record_dropped(DROP_TOUCHES);
        return NULL;
    }
    return touch_note((struct record_touch){
        .action = action, .lock = lock, .address = address, .grave = ref, .stack = stack});
}

bool touch_address(enum touch_action action, uintptr_t address, record_ref stack)
{
    struct grave held;
    const struct grave *grave = heap_find_grave(address, &held) ? &held : NULL;
    struct loaded_module module;
    bool in_module = platform_find_module(address, &module);
    /* Only a fault shows that nothing has been mapped there since, out of the preload's sight. */
    if (!grave && action == TOUCH_FAULT)
        grave = graves_find(address, 1);
    if (grave && (!in_module || grave->kind == GRAVE_GUARD))
        return touch_grave(action, LOCK_NONE, address, grave, stack);
    if (in_module && modules_may_be_static(address) &&
        (handlers_any_begun() || action == TOUCH_PURE_VIRTUAL))
        touch_note((struct record_touch){.action = action, .address = address, .stack = stack});
    return false;
}

bool touches_call_refused(const void *buffer, size_t size, uintptr_t caller)
{
    const struct grave *grave = graves_find((uintptr_t)buffer, size);
    if (!grave || !record_ready())
        return false;
    uintptr_t address = (uintptr_t)buffer > grave->start ? (uintptr_t)buffer : grave->start;
    refused = touch_grave(TOUCH_EFAULT, LOCK_NONE, address, grave, stack_here(caller));
    touches_refused_caller = caller;
    return true;
}

void touches_call_recovered(void)
{
    touches_refused_caller = 0;
    refused = NULL;
}

void touches_thread_fails(void)
{
    /* A failure long after is some other failure. */
    if (refused && record_exists() && !refused->head.inherited &&
        image_now() - refused->last_at < 5 * SECOND)
        SET_BITS(refused->flags, TOUCH_FATAL);
}
