/* Reads from .eh_frame how to step from one frame to its caller's. Only the stack pointer, the
 * frame pointer and the return address are followed, which is all that compilers' frames need. */
#ifndef EXITSAN_LINUX_CFI_H
#define EXITSAN_LINUX_CFI_H

#include "preload/platform/platform.h"

enum frame_kind {
    FRAME_UNKNOWN, /* no table, or a rule that is not followed here */
    FRAME_OUTERMOST,
    FRAME_FROM_SP,   /* CFA = sp + cfa_offset */
    FRAME_FROM_FP,   /* CFA = fp + cfa_offset */
    FRAME_REALIGNED, /* CFA = *(fp + cfa_offset), and the caller's fp is *fp */
    FRAME_SIGNAL,
};

/* One word, so that it can be cached without a lock. */
struct frame_rule {
    int32_t cfa_offset : 28;
    uint32_t kind : 4;     /* enum frame_kind */
    int16_t return_offset; /* from the CFA; 0 if it is still in its register */
    int16_t fp_offset;     /* likewise */
};

/* `function` receives the start of the function that holds `pc`. */
struct frame_rule cfi_find_rule(uintptr_t pc, uintptr_t *function);

#endif
