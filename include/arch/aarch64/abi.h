// The aarch64 part of arch/abi.h.
#pragma once

#include <linux/types.h>

enum {
    AARCH64_STG_RUN_RETURN_ADDRESS = STG_RUN_SAVED_REGISTERS + 21 * 8,
};

// StgRun saves eleven pairs of registers, and the link register is the highest. The signature is
// "stp d14, d15, [sp, #-16]!; sub sp, sp, #16384".
#define AARCH64_ABI                                                                                \
    ((Abi){.stg_run_return_address = AARCH64_STG_RUN_RETURN_ADDRESS,                               \
           .stg_run_signature = 0xd14013ff6dbf3feeULL,                                             \
           .first_signature_offset = 44,                                                           \
           .last_signature_offset = 108,                                                           \
           .descriptor_bytes_below = 4096,                                                         \
           .has_link_register = 1,                                                                 \
           .watches_before_write = 1,                                                              \
           .has_long_mutex = 1})

// `bl` has a signed count of instructions in its low 26 bits. 0 for any other instruction.
static inline __u64 aarch64_call_target(__u64 return_address, __u32 call) {
    return call >> 26 == 0x25 ? return_address - 4 + (__u64)((__s64)(__s32)(call << 6) >> 4) : 0;
}
