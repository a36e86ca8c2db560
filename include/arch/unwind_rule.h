// How to get from a C frame's registers to its caller's.
#pragma once

#include "arch/registers.h"
#include "base/memory.h"

enum {
    BASE_FRAME = REGISTER_COUNT, // the canonical frame address: the caller's stack pointer
    BASE_CONSTANT,
};

// base + offset; or, if `loads`, the word there plus `addend`.
typedef struct {
    uint8_t base;
    bool loads;
    int32_t offset;
    int32_t addend;
} Operand;

typedef struct {
    uint8_t number;
    bool is_saved; // `where` is the address of the value, not the value
    Operand where;
} RegisterRule;

typedef struct {
    Operand frame;
    bool is_outermost;
    bool is_signal_frame; // the caller was interrupted, so its address is no return address
    uint8_t count;
    RegisterRule registers[REGISTER_COUNT]; // the others keep their values
} UnwindRule;

void unwind_rule_add(UnwindRule *rule, RegisterRule register_rule);
// False, leaving `registers` alone, if the frame or the return address cannot be read.
bool unwind_rule_apply(const UnwindRule *rule, const Memory *memory, Registers *registers);
