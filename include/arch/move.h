// What an instruction does with whole words, which is enough to follow pointers through code.
#pragma once

#include "arch/instruction.h"
#include "arch/registers.h"

#define MAX_MOVES 3
#define NO_PLACE REGISTER_COUNT

// Registers are given by their places in Registers. Taking the tag off a pointer counts as a copy.
typedef struct {
    enum {
        MOVE_ADD,           // `to` becomes `from` + `offset`
        MOVE_LOAD,          // `to` becomes the word at `from` + `offset`
        MOVE_STORE,         // the word at `to` + `offset` becomes `from`
        MOVE_ADDRESS,       // `to` becomes the address that the step takes, or else some number
        MOVE_STORE_ADDRESS, // the word at `to` + `offset` becomes that
    } kind;
    uint8_t to;
    uint8_t from; // NO_PLACE in a load from a fixed or a computed address
    int32_t offset;
} Move;

// The fields that Instruction has too mean the same here.
typedef struct {
    uint64_t end;
    InstructionKind kind; // a call or a nop may count as INSTRUCTION_OTHER
    uint64_t target;
    uint64_t slot;  // from which a jump loads its target, if that is a fixed place
    uint64_t taken; // an address, or a number that may be one; or 0
    bool checks_limit;
    bool jumps_if_room;
    bool jumps_if_above; // it is taken just if registers_show_above(), of arch/bpf.h
    size_t move_count;
    Move moves[MAX_MOVES];
} CodeStep;
