/* Walks a stack by its frame pointers, which Apple's ABIs keep, reading only memory that is there.
 */
#include "preload/platform/darwin/darwin.h"

#include <string.h>

enum {
    ADDRESS_BITS = 47, /* above them, the system's libraries may sign a return address */
    TRAMPOLINE_SIZE = 128,
    LARGEST_SIGNAL_FRAME = 8 << 10,
};

struct frame {
    uintptr_t caller_fp, return_address;
};

static uintptr_t signal_trampoline;

void darwin_find_signal_trampoline(void)
{
    signal_trampoline = (uintptr_t)platform_any_symbol("_sigtramp");
}

static uintptr_t strip(uintptr_t return_address)
{
    return return_address & ((UINT64_C(1) << ADDRESS_BITS) - 1);
}

static bool is_in_module(uintptr_t address)
{
    struct loaded_module module;
    return platform_find_module(address, &module);
}

static bool read_frame(const struct unwind *unwind, uintptr_t fp, struct frame *frame)
{
    if (!fp || fp % sizeof fp)
        return false;
    if (fp < unwind->registers.sp || fp >= unwind->stack_end ||
        unwind->stack_end - fp < sizeof *frame)
        return darwin_read(fp, frame, sizeof *frame);
    memcpy(frame, (const void *)fp, sizeof *frame);
    return true;
}

/* Null is a step that cannot be proved. */
static void add_to_proof(const struct unwind *unwind, uintptr_t fp, const struct frame *frame)
{
    struct proof *proof = unwind->proof;
    uintptr_t offset = fp - unwind->registers.sp;
    if (!proof)
        return;
    proof->needs_fp = true;
    if (!frame || proof->count + 2 > PROOF_WORDS || offset > INT32_MAX) {
        proof->count = PROOF_WORDS + 1;
        return;
    }
    proof->offsets[proof->count] = (uint32_t)offset;
    proof->values[proof->count++] = frame->caller_fp;
    proof->offsets[proof->count] = (uint32_t)(offset + sizeof frame->caller_fp);
    proof->values[proof->count++] = frame->return_address;
}

/* A function with no frame of its own is called from `link`. In one that has a frame, `link` may
 * be left over from a call that it made, and the function then shows twice. */
static uintptr_t frameless_caller(const struct unwind *unwind)
{
    uintptr_t link = strip(unwind->registers.link);
    struct frame frame = {0};
    if (!link || !is_in_module(link))
        return 0;
    read_frame(unwind, unwind->registers.fp, &frame);
    return link == strip(frame.return_address) ? 0 : link;
}

size_t platform_unwind(struct unwind *unwind, uintptr_t *frames, size_t most)
{
    size_t depth = 0;
    uintptr_t pc = frames[depth++] = strip(unwind->registers.pc);
    uintptr_t link = frameless_caller(unwind);
    if (link && depth < most)
        frames[depth++] = link - 1;
    struct frame frame;
    for (uintptr_t fp = unwind->registers.fp; fp && depth < most; fp = frame.caller_fp) {
        /* The kernel leaves the context above the trampoline's frame, maybe on another stack. */
        bool is_signal = signal_trampoline && pc - signal_trampoline < TRAMPOLINE_SIZE;
        unwind->passed_context |=
            is_signal && (uintptr_t)unwind->wanted_context - fp < LARGEST_SIGNAL_FRAME;
        bool is_read = read_frame(unwind, fp, &frame);
        add_to_proof(unwind, fp, is_read && !is_signal ? &frame : NULL);
        if (!is_read)
            break;
        pc = frames[depth++] = strip(strip(frame.return_address) - 1);
        if (frame.caller_fp <= fp && !is_signal)
            break;
    }
    /* dyld starts the main thread, and is not among its own images. */
    while (depth > 1 && !is_in_module(frames[depth - 1]))
        depth--;
    return depth;
}

void platform_stack_bounds(size_t size, uintptr_t *start, uintptr_t *end)
{
    (void)size;
    *end = (uintptr_t)pthread_get_stackaddr_np(pthread_self());
    *start = *end - pthread_get_stacksize_np(pthread_self());
}

size_t platform_thread_stack_size(const pthread_attr_t *attributes)
{
    size_t size = 512 << 10; /* the default */
    if (attributes)
        pthread_attr_getstacksize(attributes, &size);
    return size;
}
