// Tells the thunks that add a caller to a HasCallStack from all others, with no symbols.
#pragma once

#include "rts/files/code_index.h"

#define CALL_STACK_CONSTRUCTOR "Stack.Types.PushCallStack"

// For a thunk with that code, whose only pointer is the stack so far.
bool code_pushes_call_stack(const CodeIndex *index, const RtsLayout *layout, uint64_t code);
