// One machine instruction, in terms that hold for any CPU.
#pragma once

#include "base/bytes.h"

#define MAX_INSTRUCTION_BYTES 16
#define MAX_ADDRESS_OPERANDS 2

typedef enum {
    INSTRUCTION_OTHER,
    INSTRUCTION_JUMP, // always taken
    INSTRUCTION_CONDITIONAL_JUMP,
    INSTRUCTION_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_TRAP, // execution never goes on after it
    INSTRUCTION_NOP,
} InstructionKind;

typedef enum {
    ADDRESS_TAKEN,   // the address itself is the value: `lea f(%rip), %rax`, `movq $f, (%rbp)`
    ADDRESS_LOADED,  // what lies there is read, as from the GOT or by `jmp *slot(%rip)`
    ADDRESS_STORED,  // what lies there is written, and perhaps read first
    ADDRESS_INDEXED, // a register is added to it, as with a jump table
} AddressUse;

typedef struct {
    uint64_t address;
    AddressUse use;
    bool is_absolute; // written out in full, so it looks just like a constant
    uint16_t bytes;   // bit N is set if byte N of the instruction encodes it
} AddressOperand;

typedef struct {
    uint64_t address;
    const uint8_t *code;
    uint8_t size;
    InstructionKind kind;
    uint64_t target;       // of a direct jump or call; else 0
    uint16_t target_bytes; // bit N is set if byte N encodes the target
    uint8_t operand_count;
    AddressOperand operands[MAX_ADDRESS_OPERANDS]; // sources first; the target is not among them
    bool has_constant; // a number that is an operand by itself, and no address
    int64_t constant;
    bool is_atomic; // reads and writes memory as one step
    // As GNU tools print them. Both are valid until this thread decodes another instruction.
    const char *mnemonic;
    const char *operand_text;
} Instruction;

static inline uint64_t instruction_end(const Instruction *instruction) {
    return instruction->address + instruction->size;
}

// Whether it is a jump of either kind, a call or a return.
bool instruction_branches(const Instruction *instruction);
// Whether execution can go on at the next instruction.
bool instruction_falls_through(const Instruction *instruction);
// Copies its `size` bytes with the target and all addresses zeroed, so that the same code gives
// the same bytes wherever it was linked.
void instruction_mask_addresses(const Instruction *instruction, uint8_t out[MAX_INSTRUCTION_BYTES]);
