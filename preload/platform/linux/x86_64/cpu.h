/* All that Linux on x86-64 does differently from other CPUs, beside cpu.S and exports.map. */
#ifndef EXITSAN_CPU_H
#define EXITSAN_CPU_H

#include <elf.h>
#include <ucontext.h>

enum {
    CPU_DWARF_FP = 6,
    CPU_DWARF_SP = 7,
    CPU_RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    CPU_RELOCATION_ADDRESS = R_X86_64_GLOB_DAT,
    CPU_RELOCATION_POINTER = R_X86_64_64,
    CPU_SPIN_UNLOCKED = 1,
    CPU_THUNK_SIZE = 16,
    CPU_CONTEXT_PC = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
    CPU_CONTEXT_SP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),
    CPU_CONTEXT_FP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP]),
    CPU_CONTEXT_LINK = 0, /* there is no such register */
};

static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline __attribute__((always_inline)) void platform_here(struct registers *registers)
{
    /* rbp first: the compiler may pick it for one of the other results. */
    __asm__ volatile("mov %%rbp, %0\n\tmov %%rsp, %1\n\tlea 0(%%rip), %2\n\tnop"
                     : "=a"(registers->fp), "=c"(registers->sp), "=d"(registers->pc));
    registers->link = 0;
}

static inline void cpu_relax(void)
{
    __asm__ volatile("pause");
}

static inline struct registers cpu_context_registers(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct registers){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP],
                              (uintptr_t)saved[REG_RBP], 0};
}

static inline size_t cpu_general_registers(const ucontext_t *context, uintptr_t *values)
{
    for (int i = 0; i < REG_RSP; i++)
        values[i] = (uintptr_t)context->uc_mcontext.gregs[i];
    return REG_RSP;
}

/* The context that a handler returns to, given the stack pointer in the kernel's trampoline. */
static inline const ucontext_t *cpu_signal_context(uintptr_t sp)
{
    return (const ucontext_t *)sp;
}

/* Whether the code at `pc`, which has no unwind table, is that trampoline. libc's has a table. */
static inline bool cpu_is_signal_return(uintptr_t pc, bool (*is_readable)(uintptr_t))
{
    (void)pc, (void)is_readable;
    return false;
}

/* Where a call leaves its return address: this far below the callee's CFA, or 0 for a register. */
enum { CPU_RETURN_ADDRESS_SIZE = 8 };

static inline uintptr_t cpu_strip_return_address(uintptr_t address)
{
    return address;
}

static inline bool cpu_follows_call(const uint8_t *code)
{
    if (code[-5] == 0xe8)
        return true;
    for (int length = 2; length <= 7; length++)
        if (code[-length] == 0xff && (code[1 - length] & 0x38) == 0x10)
            return true;
    return false;
}

/* How far the frame pointer lies above the stack pointer once a plain prologue has run. */
static inline size_t cpu_frame_size(const uint8_t *code)
{
    if (code[0] == 0xf3) /* endbr64 */
        code += 4;
    size_t size = 0;
    for (code += 4;;) { /* past push %rbp; mov %rsp,%rbp */
        bool prefixed = (code[0] & 0xf0) == 0x40;
        if ((code[prefixed] & 0xf8) == 0x50) { /* push */
            size += 8;
            code += 1 + prefixed;
        } else if (code[prefixed] == 0x89 && code[prefixed + 1] >= 0xc0) { /* mov reg,reg */
            code += 2 + prefixed;
        } else if (code[0] == 0x48 && code[1] == 0x83 && code[2] == 0xec) { /* sub $byte,%rsp */
            return size + code[3];
        } else if (code[0] == 0x48 && code[1] == 0x81 && code[2] == 0xec) { /* sub $long,%rsp */
            return size + (code[3] | (size_t)code[4] << 8 | (size_t)code[5] << 16);
        } else {
            return size;
        }
    }
}

static inline void *cpu_resolve_indirect_function(void *resolver)
{
    return ((void *(*)(void))resolver)();
}

#endif
