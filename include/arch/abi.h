// What copying a thread's stacks must know of its CPU. The BPF program includes this too.
//
// The scheduler enters Haskell by calling StgRun (rts/StgCRun.c), which saves some registers, sets
// aside a fixed area for spills, and jumps. Haskell code only ever jumps, so the C stack pointer
// stays where StgRun left it.
#pragma once

#include <linux/types.h>

typedef enum { ARCHITECTURE_X86_64, ARCHITECTURE_AARCH64 } Architecture;

#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define NATIVE_ARCHITECTURE ARCHITECTURE_AARCH64
#elif defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define NATIVE_ARCHITECTURE ARCHITECTURE_X86_64
#else
#error "ghc-spy runs on x86-64 and aarch64"
#endif

enum {
    // No address in a program has more, unless it asks the kernel for one.
    USER_ADDRESS_BITS = 48,
    // How far above Haskell's C stack pointer the registers that StgRun has saved start.
    STG_RUN_SAVED_REGISTERS = 16384,
    STG_RUN_SIGNATURE_STEP = 4,
};

typedef struct {
    __u64 stg_run_return_address; // its distance above Haskell's C stack pointer
    // A word of StgRun's code. Where the C compiler puts code of its own before it, its offset in
    // the function varies, in steps of STG_RUN_SIGNATURE_STEP.
    __u64 stg_run_signature;
    __u64 first_signature_offset;
    __u64 last_signature_offset;
    __u64 red_zone_bytes; // how much a C function may use below the stack pointer
    // The thread pointer lies between the C library's descriptor of the thread, whose address is
    // the thread's pthread_t, and the thread-local variables. If the descriptor is the lower of the
    // two, this is the most that it takes. Otherwise it is 0.
    __u64 descriptor_bytes_below;
    __u8 has_link_register;
    __u8 watches_before_write; // a watchpoint stops the program before it writes, and not after
    __u8 has_long_mutex;       // glibc's pthread_mutex_t takes six words, and not five
} Abi;

#include "arch/aarch64/abi.h"
#include "arch/x86_64/abi.h"

static inline __attribute__((always_inline)) Abi abi_of(Architecture architecture) {
    return architecture == ARCHITECTURE_AARCH64 ? AARCH64_ABI : X86_64_ABI;
}

// Where the call before a return address goes, if it is a direct one.
static inline __attribute__((always_inline)) __u64
direct_call_target(Architecture architecture, __u64 return_address, __u32 last_four_bytes) {
    return architecture == ARCHITECTURE_AARCH64
               ? aarch64_call_target(return_address, last_four_bytes)
               : x86_64_call_target(return_address, last_four_bytes);
}

// With pointer authentication, a function keeps a signature in its return address's spare bits.
static inline __attribute__((always_inline)) __u64 without_signature(__u64 return_address) {
    return return_address & ((1ULL << USER_ADDRESS_BITS) - 1);
}
