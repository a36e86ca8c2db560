// The x86-64 part of arch/abi.h.
#pragma once

#include <linux/types.h>

enum {
    X86_64_STG_RUN_RETURN_ADDRESS = STG_RUN_SAVED_REGISTERS + 6 * 8,
};

// StgRun saves six registers. The signature is "sub $16384, %rsp; mov ...".
#define X86_64_ABI                                                                                 \
    ((Abi){.stg_run_return_address = X86_64_STG_RUN_RETURN_ADDRESS,                                \
           .stg_run_signature = 0x4800004000ec8148ULL,                                             \
           .first_signature_offset = 7,                                                            \
           .last_signature_offset = 7,                                                             \
           .red_zone_bytes = 128})

// A direct call ends in its displacement.
static inline __u64 x86_64_call_target(__u64 return_address, __u32 last_four_bytes) {
    return return_address + (__u64)(__s64)(__s32)last_four_bytes;
}
