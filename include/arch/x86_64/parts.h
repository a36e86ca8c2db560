// Capstone takes a microsecond for an instruction, and the modules that one profile touches have
// millions. So the common instructions are measured here by table. Only `arch` includes this.
//
// An instruction is: prefixes, an opcode of one or two bytes, perhaps a ModRM byte that may call
// for a SIB byte and a displacement, and perhaps an immediate (Intel's manual, volume 2, chapter
// 2).
#pragma once

#include "arch/instruction.h"

// As instructions number them.
enum {
    NUMBER_RSP = 4,
    NUMBER_RBP = 5,
    NUMBER_R12 = 12,
    NUMBER_R13 = 13,
    NUMBER_R15 = 15,
    NO_NUMBER
};

typedef struct {
    char form; // see parts.c
    uint8_t opcode;
    bool is_escaped; // the opcode is the second of two bytes
    bool is_wide;
    uint8_t size;
    uint8_t immediate_size;
    uint8_t reg;       // of the ModRM byte: a register, or three more bits of the opcode
    uint8_t base;      // its other register, or that in the opcode; NO_NUMBER if an index is added
    bool is_in_memory; // that operand is
    bool is_rip_relative;
    bool works_on_pointer; // Sp, Hp or C's stack pointer; or a field of BaseReg
    uint64_t head;         // the bytes before the displacement, up to eight
    uint64_t displacement;
    uint64_t immediate;
} Parts;

// False if it is left to capstone.
bool x86_64_measure(Bytes code, Parts *out);
