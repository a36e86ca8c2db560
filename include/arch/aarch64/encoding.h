// The fields of an aarch64 instruction, which is one aligned 32-bit word. The classes are those of
// Arm's Architecture Reference Manual, chapter C4. Only `arch` includes this.
#pragma once

#include "arch/aarch64/registers.h"
#include "arch/instruction.h"

enum { ARM_INSTRUCTION_BYTES = 4, ARM_PAGE_BYTES = 4096 };

#define ARM_RET 0xd65f03c0U
#define ARM_SVC 0xd4000001U
// "mov x8, #NUMBER", which chooses a system call.
#define ARM_CHOOSE_CALL(number) (0xd2800000U | (number) << 5 | ARM_SYSTEM_CALL)

// 0, which is no instruction, outside the code.
static inline uint32_t arm_word(const CodeRange *code, uint64_t address) {
    Bytes bytes = code_from(code, address);
    return bytes.size >= ARM_INSTRUCTION_BYTES ? load_u32(bytes.data) : 0;
}

static inline uint32_t arm_word_before(const CodeRange *code, uint64_t address, uint64_t count) {
    return arm_word(code, address - count * ARM_INSTRUCTION_BYTES);
}

static inline uint32_t arm_bits(uint32_t word, unsigned lowest, unsigned count) {
    return word >> lowest & ((1U << count) - 1);
}

static inline int64_t arm_signed_bits(uint32_t word, unsigned lowest, unsigned count) {
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

// The register that it writes, or that a store reads.
static inline unsigned arm_destination(uint32_t word) {
    return arm_bits(word, 0, 5);
}

// Its first source, or the base of its address.
static inline unsigned arm_source(uint32_t word) {
    return arm_bits(word, 5, 5);
}

// The second register that a pair of loads or stores moves.
static inline unsigned arm_second_of_pair(uint32_t word) {
    return arm_bits(word, 10, 5);
}

// `udf`. The halves of an info table's words mostly look like this too.
static inline bool arm_is_undefined(uint32_t word) {
    return word >> 16 == 0;
}

static inline bool arm_is_trap(uint32_t word) {
    return arm_is_undefined(word) || (word & 0xffe0001f) == 0xd4200000; // brk
}

// `nop`, and the marks of branch protection, which older CPUs take for one.
static inline bool arm_is_hint(uint32_t word) {
    return (word & 0xfffff01f) == 0xd503201f;
}

// `b` and `bl`.
static inline bool arm_is_far_branch(uint32_t word) {
    return (word & 0x7c000000) == 0x14000000;
}

static inline bool arm_is_conditional_branch(uint32_t word) {
    return (word & 0xff000010) == 0x54000000;
}

// `cbz`, `cbnz`, `tbz` and `tbnz`.
static inline bool arm_is_testing_branch(uint32_t word) {
    return (word & 0x7c000000) == 0x34000000;
}

// `br`, `blr` and `ret`, with or without authentication.
static inline bool arm_is_register_branch(uint32_t word) {
    return (word & 0xfe9f0000) == 0xd61f0000;
}

static inline bool arm_is_call(uint32_t word) {
    return arm_is_far_branch(word) ? word >> 31
                                   : arm_is_register_branch(word) && arm_bits(word, 21, 2) == 1;
}

static inline bool arm_is_return(uint32_t word) {
    return arm_is_register_branch(word) && arm_bits(word, 21, 2) == 2;
}

// Where a direct branch goes, or 0.
static inline uint64_t arm_branch_target(uint32_t word, uint64_t address) {
    if (!arm_is_far_branch(word) && !arm_is_conditional_branch(word) &&
        !arm_is_testing_branch(word))
        return 0;
    bool tests_a_bit = arm_is_testing_branch(word) && arm_bits(word, 25, 1);
    int64_t distance = arm_is_far_branch(word) ? arm_signed_bits(word, 0, 26)
                                               : arm_signed_bits(word, 5, tests_a_bit ? 14 : 19);
    return address + (uint64_t)distance * ARM_INSTRUCTION_BYTES;
}

// `adr` and `adrp`.
static inline bool arm_is_relative_address(uint32_t word) {
    return (word & 0x1f000000) == 0x10000000;
}

static inline uint64_t arm_relative_address(uint32_t word, uint64_t address) {
    uint64_t distance = (uint64_t)arm_signed_bits(word, 5, 19) << 2 | arm_bits(word, 29, 2);
    return word >> 31 ? (address / ARM_PAGE_BYTES + distance) * ARM_PAGE_BYTES : address + distance;
}

// `add`, `sub`, `cmp` and `cmn` with a number.
static inline bool arm_is_arithmetic(uint32_t word) {
    return (word & 0x1f800000) == 0x11000000;
}

static inline int64_t arm_addend(uint32_t word) {
    int64_t amount = (int64_t)arm_bits(word, 10, 12) << 12 * arm_bits(word, 22, 1);
    return arm_bits(word, 30, 1) ? -amount : amount;
}

static inline bool arm_sets_flags(uint32_t word) {
    return arm_bits(word, 29, 1);
}

// `movz`, `movn` and `movk`, which set sixteen bits.
static inline bool arm_is_wide_move(uint32_t word) {
    return (word & 0x1f800000) == 0x12800000;
}

static inline bool arm_is_movk(uint32_t word) {
    return arm_is_wide_move(word) && arm_bits(word, 29, 2) == 3;
}

static inline bool arm_is_memory_access(uint32_t word) {
    return (word & 0x0a000000) == 0x08000000;
}

// A load or store at a fixed distance from a register.
typedef struct {
    bool loads;
    bool is_pair;
    bool is_whole_register; // of 64 bits, and no floating-point one
    int32_t offset;
    int32_t base_change; // what is added to the base register as well
} ArmAccess;

bool arm_read_access(uint32_t word, ArmAccess *out);
// Whether it changes that register, which must be none of the floating-point ones nor number 31.
bool arm_writes(uint32_t word, unsigned number);
// The constant that it computes or compares with, if it has one.
bool arm_read_constant(uint32_t word, int64_t *out);
