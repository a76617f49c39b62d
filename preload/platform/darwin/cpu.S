/* void platform_call_on_stack(function, argument, stack_end), which cannot be said in C. */
    .text
    .private_extern _platform_call_on_stack
    .globl _platform_call_on_stack
    .p2align 4
_platform_call_on_stack:
#if defined(__aarch64__)
    stp x29, x30, [sp, -16]!
    mov x29, sp
    mov sp, x2
    mov x16, x0
    mov x0, x1
    blr x16
    mov sp, x29
    ldp x29, x30, [sp], 16
#else
    push %rbp
    mov %rsp, %rbp
    mov %rdx, %rsp
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    leave
#endif
    ret
