// The rule by which tables show the user's own code first. The collector's functions and the code
// with which the runtime applies functions and updates thunks are hot in every Haskell program, and
// nobody can change them, so tables give their cost to what caused it.
#pragma once

#include "profile/fold.h"

// Whether the sample is of one of the runtime's I/O or timer managers, waiting for something to
// happen. Tables leave those out: every threaded program has them, and they wait all the time.
bool is_left_out_of_tables(const Sample *sample);

// Replaces `out` with `in`, cut after any [GC] frame, and without those frames that are charged to
// their caller and have a Haskell frame nearer the root.
void charge_stack(const ShownStack *in, ShownStack *out);
