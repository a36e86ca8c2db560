// A thread's registers, in an order that is the same for every CPU. The BPF program includes this
// too. Those with a role come first. Each CPU says which of its registers those are, and puts the
// others after them.
#pragma once

enum {
    REGISTER_PC,
    REGISTER_SP, // the C stack pointer
    STG_SP,      // the Haskell stack pointer
    STG_SP_LIMIT,
    STG_HP,   // the heap pointer
    STG_BASE, // the capability's register table
    STG_R1,
    // A C function's arguments, as it is entered.
    REGISTER_ARGUMENT_1,
    REGISTER_ARGUMENT_2,
    REGISTER_ARGUMENT_3,
    REGISTER_ARGUMENT_6,
    REGISTER_LINK, // where a call leaves its return address; 0 if calls push it instead
    FIRST_OTHER_REGISTER,

    REGISTER_COUNT = 33,
};

typedef struct {
    unsigned long values[REGISTER_COUNT];
} Registers;
