/* The registers of each CPU, as a signal context and thread_get_state both give them. */
#ifndef EXITSAN_DARWIN_CPU_H
#define EXITSAN_DARWIN_CPU_H

#include "preload/platform/darwin/darwin.h"

#include <mach/mach.h>

#if defined(__aarch64__)

typedef arm_thread_state64_t cpu_state;
#define CPU_STATE_FLAVOR ARM_THREAD_STATE64
enum { CPU_GENERAL_REGISTERS = 29 }; /* the state starts with them */

static inline struct registers cpu_registers(const cpu_state *state)
{
    return (struct registers){arm_thread_state64_get_pc(*state), arm_thread_state64_get_sp(*state),
                              arm_thread_state64_get_fp(*state), arm_thread_state64_get_lr(*state)};
}

static inline uintptr_t cpu_first_argument(const cpu_state *state)
{
    return state->__x[0];
}

#else

typedef x86_thread_state64_t cpu_state;
#define CPU_STATE_FLAVOR x86_THREAD_STATE64
enum { CPU_GENERAL_REGISTERS = 16 };

/* A function that has no frame, as a system call's has not, returns to the top of the stack. */
static inline struct registers cpu_registers(const cpu_state *state)
{
    struct registers registers = {state->__rip, state->__rsp, state->__rbp, 0};
    darwin_read(registers.sp, &registers.link, sizeof registers.link);
    return registers;
}

static inline uintptr_t cpu_first_argument(const cpu_state *state)
{
    return state->__rdi;
}

#endif
#endif
