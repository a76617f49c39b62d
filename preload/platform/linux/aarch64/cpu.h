/* All that Linux on aarch64 does differently from other CPUs, beside cpu.S and exports.map. */
#ifndef EXITSAN_CPU_H
#define EXITSAN_CPU_H

#include <elf.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/ifunc.h>
#include <ucontext.h>

enum {
    CPU_DWARF_FP = 29,
    CPU_DWARF_LINK = 30,
    CPU_DWARF_SP = 31,
    CPU_RELOCATION_CALL = R_AARCH64_JUMP_SLOT,
    CPU_RELOCATION_ADDRESS = R_AARCH64_GLOB_DAT,
    CPU_RELOCATION_POINTER = R_AARCH64_ABS64,
    CPU_SPIN_UNLOCKED = 0,
    CPU_THUNK_SIZE = 16,
    CPU_CONTEXT_PC = offsetof(ucontext_t, uc_mcontext.pc),
    CPU_CONTEXT_SP = offsetof(ucontext_t, uc_mcontext.sp),
    CPU_CONTEXT_FP = offsetof(ucontext_t, uc_mcontext.regs[CPU_DWARF_FP]),
    CPU_CONTEXT_LINK = offsetof(ucontext_t, uc_mcontext.regs[CPU_DWARF_LINK]),
    CPU_RETURN_ADDRESS_SIZE = 0, /* a call leaves it in the link register */
};

static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static inline __attribute__((always_inline)) void platform_here(struct registers *registers)
{
    /* The clobber makes the caller save its return address, where a proof can name it. */
    __asm__ volatile("mov %0, x29\n\tmov %1, sp\n\tadr %2, ."
                     : "=r"(registers->fp), "=r"(registers->sp), "=r"(registers->pc)
                     :
                     : "x30");
    registers->link = 0;
}

static inline void cpu_relax(void)
{
    __asm__ volatile("yield");
}

static inline struct registers cpu_context_registers(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;
    return (struct registers){saved->pc, saved->sp, saved->regs[CPU_DWARF_FP],
                              saved->regs[CPU_DWARF_LINK]};
}

static inline size_t cpu_general_registers(const ucontext_t *context, uintptr_t *values)
{
    for (int i = 0; i < CPU_DWARF_FP; i++)
        values[i] = context->uc_mcontext.regs[i];
    return CPU_DWARF_FP;
}

/* The kernel's signal frame is a siginfo and then the context. */
static inline const ucontext_t *cpu_signal_context(uintptr_t sp)
{
    return (const ucontext_t *)(sp + sizeof(siginfo_t));
}

/* The vdso's trampoline has no unwind table, so it is known by its two instructions. */
static inline bool cpu_is_signal_return(uintptr_t pc, bool (*is_readable)(uintptr_t))
{
    const uint32_t move_rt_sigreturn_to_x8 = 0xd2801168;
    const uint32_t system_call = 0xd4000001;
    const uint32_t *code = (const uint32_t *)pc;
    return pc % sizeof *code == 0 && is_readable(pc) && code[0] == move_rt_sigreturn_to_x8 &&
           is_readable(pc + sizeof *code) && code[1] == system_call;
}

/* Removes a pointer authentication code. xpaclri does nothing on a CPU that has none. */
static inline uintptr_t cpu_strip_return_address(uintptr_t address)
{
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint #7" : "+r"(x30));
    return x30;
}

static inline bool cpu_follows_call(const uint8_t *code)
{
    uint32_t call = (uintptr_t)code % sizeof call ? 0 : ((const uint32_t *)code)[-1];
    return (call & 0xfc000000) == 0x94000000 || /* bl */
           (call & 0xfefff000) == 0xd63f0000;   /* blr, and its authenticating forms */
}

/* How far the frame pointer lies above the stack pointer once a plain prologue has run. */
static inline size_t cpu_frame_size(const uint8_t *function)
{
    enum { LONGEST_PROLOGUE = 24 };
    const uint32_t *code = (const uint32_t *)function;
    size_t size = 0;
    for (int i = 0; i < LONGEST_PROLOGUE; i++) {
        size_t amount = (size_t)(code[i] >> 10 & 0xfff) << (code[i] >> 22 & 1 ? 12 : 0);
        if ((code[i] & 0xff8003ff) == 0x910003fd) /* add x29, sp, #amount */
            size = amount;
        else if ((code[i] & 0xff8003ff) == 0xd10003ff) /* sub sp, sp, #amount */
            size += amount;
        else if ((code[i] & 0x7c000000) == 0x14000000 || code[i] >> 24 == 0xd6) /* a jump */
            break;
    }
    return size;
}

static inline void *cpu_resolve_indirect_function(void *resolver)
{
    __ifunc_arg_t features = {sizeof features, getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    return ((void *(*)(uint64_t, const __ifunc_arg_t *))resolver)(
        features._hwcap | _IFUNC_ARG_HWCAP, &features);
}

#endif
