// One machine instruction, in terms that hold for any CPU.
#pragma once

#include "base/bytes.h"

#define MAX_INSTRUCTION_BYTES 16
#define MAX_ADDRESS_OPERANDS 2
// Where the heap limit lies in a capability's register table.
#define STG_HEAP_LIMIT_OFFSET 856

// A stretch of machine code, and where it was linked.
typedef struct {
    Bytes bytes;
    uint64_t address;
    // The same of its file's global offset table, through which some code names other code.
    Bytes got;
    uint64_t got_address;
} CodeRange;

// What lies from `address` to the end.
static inline Bytes code_from(const CodeRange *code, uint64_t address) {
    uint64_t offset = address - code->address;
    return offset < code->bytes.size ? (Bytes){code->bytes.data + offset, code->bytes.size - offset}
                                     : (Bytes){0};
}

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
    const uint8_t *code; // elsewhere than at `address`, if a linker has moved it out of line
    uint8_t size;
    InstructionKind kind;
    uint64_t target;       // of a direct jump or call; else 0
    uint16_t target_bytes; // bit N is set if byte N encodes the target
    uint8_t operand_count;
    AddressOperand operands[MAX_ADDRESS_OPERANDS]; // sources first; the target is not among them
    bool has_constant; // a number that is an operand by itself, and no address
    int64_t constant;
    bool is_atomic;   // reads and writes memory as one step
    bool is_emulated; // by the kernel's uprobes. They step through any other, which takes a second
                      // trap
    bool copies_argument; // of a Haskell function, to another register, before the function proper
    bool checks_limit;    // it compares something with Haskell's stack limit or heap limit
    bool jumps_if_room;   // for the conditional jump after such a check: taken when there is room
} Instruction;

// The part of an instruction that arch/outline.h gives.
typedef struct {
    uint8_t size;
    bool is_padding;
    bool is_jump;        // a direct one, conditional or not
    bool is_bookkeeping; // it moves or checks the Haskell stack or heap pointer
    uint8_t address_count;
    uint64_t addresses[MAX_ADDRESS_OPERANDS]; // a jump's or call's target is one too
    uint64_t shape;    // equal for equal instructions, wherever they and their targets were linked
    uint64_t constant; // its immediate operand unless that is an address or has 64 bits; or 0
} Outline;

// The range in which a number counts as an address. Empty for a position-independent file.
typedef struct {
    uint64_t start;
    uint64_t size;
} AbsoluteRange;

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
