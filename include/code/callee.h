// The function that a Haskell frame is waiting for, which has no frame of its own if it has gone on
// to another in a tail call.
#pragma once

#include "code/image.h"

// Its entry, as linked in the same image. It is 0 unless the code calls one function by name
// wherever it pushes this frame.
uint64_t frame_callee(const Site *frame);
