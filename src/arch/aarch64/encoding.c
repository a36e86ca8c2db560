#include "arch/aarch64/encoding.h"

static bool is_floating_point(uint32_t access) {
    return arm_bits(access, 26, 1);
}

static void read_pair(uint32_t word, ArmAccess *out) {
    enum { POST_INDEX = 1, PRE_INDEX = 3 };
    uint32_t size = arm_bits(word, 30, 2);
    uint32_t mode = arm_bits(word, 23, 2);
    int32_t offset =
        (int32_t)arm_signed_bits(word, 15, 7) * (4 << (is_floating_point(word) ? size : size >> 1));
    *out = (ArmAccess){arm_bits(word, 22, 1), true, size == 2 && !is_floating_point(word),
                       mode == POST_INDEX ? 0 : offset,
                       mode == POST_INDEX || mode == PRE_INDEX ? offset : 0};
}

bool arm_read_access(uint32_t word, ArmAccess *out) {
    enum { POST_INDEX = 1, PRE_INDEX = 3 };
    if ((word & 0x3a000000) == 0x28000000) {
        read_pair(word, out);
        return true;
    }
    bool is_scaled = (word & 0x3b000000) == 0x39000000;
    if (!is_scaled && (word & 0x3b200000) != 0x38000000)
        return false;
    uint32_t size = arm_bits(word, 30, 2);
    uint32_t operation = arm_bits(word, 22, 2);
    *out = (ArmAccess){is_floating_point(word) ? operation & 1 : operation != 0,
                       .is_whole_register = size == 3 && operation < 2 && !is_floating_point(word)};
    if (is_scaled) {
        out->offset = (int32_t)(arm_bits(word, 10, 12)
                                << (is_floating_point(word) && operation >= 2 ? 4 : size));
        return true;
    }
    uint32_t mode = arm_bits(word, 10, 2);
    int32_t offset = (int32_t)arm_signed_bits(word, 12, 9);
    out->offset = mode == POST_INDEX ? 0 : offset;
    out->base_change = mode == POST_INDEX || mode == PRE_INDEX ? offset : 0;
    return true;
}

static bool access_writes(uint32_t word, unsigned number) {
    ArmAccess access = {0};
    // The others are loads of literals, atomic operations, and those that add two registers.
    if (!arm_read_access(word, &access))
        access.loads = arm_bits(word, 22, 2) != 0 || (word & 0x3b000000) == 0x18000000;
    return (access.base_change && arm_source(word) == number) ||
           (access.loads && !is_floating_point(word) &&
            (arm_destination(word) == number ||
             (access.is_pair && arm_second_of_pair(word) == number)));
}

bool arm_writes(uint32_t word, unsigned number) {
    if (arm_is_call(word))
        return number < ARM_FIRST_CALLEE_SAVED || number == ARM_LINK;
    if (arm_is_memory_access(word))
        return access_writes(word, number);
    bool is_conditional_compare = (word & 0x1fe00000) == 0x1a400000;
    bool computes = (word & 0x1c000000) == 0x10000000 ||
                    ((word & 0x0e000000) == 0x0a000000 && !is_conditional_compare);
    bool reads_system_register = (word & 0xfff00000) == 0xd5300000;
    return (computes || reads_system_register) && arm_destination(word) == number;
}

// A run of ones, rotated within an element, and repeated to fill the register.
static uint64_t logical_mask(uint32_t word) {
    uint32_t encoded = arm_bits(word, 22, 1) << 6 | (~arm_bits(word, 10, 6) & 0x3f);
    unsigned element = 64;
    while (element > 1 && !(encoded & element))
        element /= 2;
    unsigned ones = (arm_bits(word, 10, 6) & (element - 1)) + 1;
    unsigned rotation = arm_bits(word, 16, 6) & (element - 1);
    uint64_t mask = 0;
    for (unsigned bit = 0; bit < (word >> 31 ? 64U : 32U); bit++)
        mask |= (uint64_t)((bit + rotation) % element < ones) << bit;
    return mask;
}

bool arm_read_constant(uint32_t word, int64_t *out) {
    if (arm_is_arithmetic(word)) {
        *out = arm_sets_flags(word) ? -arm_addend(word) : arm_addend(word);
    } else if (arm_is_wide_move(word) && !arm_is_movk(word)) {
        uint64_t value = (uint64_t)arm_bits(word, 5, 16) << 16 * arm_bits(word, 21, 2);
        *out = (int64_t)(arm_bits(word, 30, 1) ? value : ~value);
    } else if ((word & 0x1f800000) == 0x12000000) {
        *out = (int64_t)logical_mask(word);
    } else {
        return false;
    }
    return true;
}
