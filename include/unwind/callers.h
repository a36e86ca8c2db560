// Adds to a Haskell stack what its frames do not show: the function that the runtime is applying,
// and the callers that wait in continuations. See docs/lazy-code.md.
#pragma once

#include "unwind/walk.h"

// Where a thread's frames start, in memory and in the walk's stack.
typedef struct {
    Site *leaf; // the code that runs, which lies just before `index`; or NULL
    Registers registers;
    uint64_t first_frame; // 0 if none was found
    uint64_t chunk_end;
    size_t index;
    size_t first_index; // one less, if the first frame is the leaf's own and was left out
} StackTop;

// Each caller goes just outside the frame that holds it.
void callers_add(const Walk *walk, const StackTop *top);
