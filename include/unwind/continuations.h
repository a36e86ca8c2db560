// The closures that a snapshot has copies of, and the chains of continuations among them.
//
// Some code, or a closure, holds pointers. Its continuations are those that it passes to an unknown
// function as it ends. What it calls as it ends is one too, unless it hands that a continuation:
// then that is an action which has not begun, such as the next parser. Of the chains that these
// links make, the longest is the true one, since only that goes on to the outermost caller.
#pragma once

#include "code/flow.h"
#include "unwind/walk.h"

#include "capture_state.h"

typedef struct Closure Closure;

struct Closure {
    const ClosureCopy *copy;
    Site *code;
    Closure *next;   // in its longest chain
    uint16_t length; // of that
    enum { CLOSURE_UNSEEN, CLOSURE_SEEN, CLOSURE_IN_CHAIN, CLOSURE_TAKEN } state;
};

typedef struct {
    const Walk *walk;
    Closure closures[MAX_COPIED_CLOSURES];
    size_t count;
    uint8_t slots[4 * MAX_COPIED_CLOSURES]; // a hash table of their indices plus one
} Continuations;

// Also leaves hints of their code for the samplers. False if the snapshot has no closures.
bool continuations_load(Continuations *out, const Walk *walk);
// NULL if it was not copied.
const Closure *continuations_find(Continuations *all, uint64_t pointer);
// Pushes the code of the chain that `words` hold, innermost first, unless it has fewer than
// `shortest` links. `flow` has a bit for each of them. No closure that they lead to is used again,
// so the outermost holder must come first.
void continuations_take(Continuations *all, const uint64_t *words, Flow flow, size_t shortest,
                        SiteStack *out);
