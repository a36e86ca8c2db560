// The few instructions that test programs need to spell out.
#pragma once

// CLOBBER_STG_REGISTERS overwrites those in which Haskell keeps its stack pointer and its
// capability. START_PROGRAM jumps to an entry point as the kernel does.
#if defined(__aarch64__)
#define CLOBBER_STG_REGISTERS() __asm__ volatile("mov x19, #0; mov x20, #0" ::: "x19", "x20")
#define START_PROGRAM(stack, entry)                                                                \
    __asm__ volatile("mov sp, %0; mov x0, #0; br %1" : : "r"(stack), "r"(entry) : "x0", "memory")
#else
#define CLOBBER_STG_REGISTERS()                                                                    \
    __asm__ volatile("xor %%ebp, %%ebp; xor %%r13d, %%r13d" ::: "rbp", "r13")
#define START_PROGRAM(stack, entry)                                                                \
    __asm__ volatile("mov %0, %%rsp; xor %%edx, %%edx; jmp *%1"                                    \
                     :                                                                             \
                     : "r"(stack), "r"(entry)                                                      \
                     : "rdx", "memory")
#endif
