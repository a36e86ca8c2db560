// What an instruction does with whole words, which is enough to follow pointers through code.
#pragma once

#include "arch/instruction.h"

#define MAX_MOVES 2

// Registers are given by their places in Registers.
typedef struct {
    enum {
        MOVE_ADD,           // `to` becomes `from` + `offset`
        MOVE_LOAD,          // `to` becomes the word at `from` + `offset`
        MOVE_STORE,         // the word at `to` + `offset` becomes `from`
        MOVE_UNTAG,         // `to` becomes `from`, without its low bits
        MOVE_ADDRESS,       // `to` becomes the address that the instruction takes, or else a number
        MOVE_STORE_ADDRESS, // the word at `to` + `offset` becomes that
    } kind;
    uint8_t to;
    uint8_t from;
    int32_t offset;
} Move;
