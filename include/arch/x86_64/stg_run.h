#pragma once

#include <linux/types.h>

enum {
    STG_RUN_SAVED_REGISTERS = 16384,
    STG_RUN_RETURN_ADDRESS = STG_RUN_SAVED_REGISTERS + 6 * 8,
    STG_RUN_SIGNATURE_OFFSET = 7,
    RED_ZONE_BYTES = 128,
    USER_ADDRESS_BITS = 47,
};

// "sub $16384, %rsp; mov ...", as a little-endian word.
#define STG_RUN_SIGNATURE 0x4800004000ec8148ULL

// A direct call ends in its displacement.
static inline __u64 direct_call_target(__u64 return_address, __u32 last_four_bytes) {
    return return_address + (__u64)(__s64)(__s32)last_four_bytes;
}
