// Which of the pointers that some Haskell code holds are where it goes next.
//
// A continuation and a function that is mere data look alike in the heap. They differ in what the
// code that holds them does: it ends by calling a continuation, or by handing it to an unknown
// function. Data it returns, or stores, or calls and then carries on.
#pragma once

#include "arch/machine.h"
#include "code/site.h"

#include "code_hints.h"

typedef enum {
    FLOW_OF_CLOSURE, // the site is its entry. Bit N is the closure's word N
    FLOW_OF_FRAME,   // the site is its return point. Bit FIRST_WORD_BIT + N is the frame's word N
    // The code is running at the site. The low bits are registers, by their places in Registers,
    // and the rest are the words from Sp.
    FLOW_OF_RUNNING,
} FlowStart;

#define FLOW_BITS 64
// The bit for all that has none of its own. No code goes to a header or to the program counter.
#define FLOW_UNSEEN 1ULL

// Reads the code the first time.
Flow site_flow(Site *site, FlowStart start);
// Whether the frame is pushed for a call of an unknown function, as that of `>>=` is.
bool site_awaits_unknown_call(Site *frame);
// That of the runtime as it calls an unknown function.
Flow flow_of_application(const Machine *machine, int argument_count);

static inline uint64_t flow_all(Flow flow) {
    return flow.called | flow.passed | flow.returned;
}

static inline Flow flow_within(Flow flow, uint64_t bits) {
    return (Flow){flow.called & bits, flow.passed & bits, flow.returned & bits, flow.may_return};
}
