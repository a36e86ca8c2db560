// Shortening a deep stack whose frames do not repeat in any order that folding can see. Such stacks
// share little with each other, so a call tree would need a node for nearly every frame of each.
#pragma once

#include "profile/fold.h"

// Only stacks deeper than this are worth abridging.
#define ABRIDGED_DEPTH 1000
#define LEFT_OUT_FRAME "[frames left out]"

// Appends both ends of the stack to `out`, and from its middle the first call of each function.
// `gap` stands wherever frames are left out. So the self and total weight of every function stay
// as they are, and no call is made up.
void abridge_stack(const ShownFrame *frames, size_t depth, const Frame *gap, ShownStack *out);
