// Copies the oldest generation while the program runs, so that the pause need not.
#pragma once

#include "heap/copy.h"

// Before the pause. It may be called again, to catch up. False if the copy is of no more use.
bool short_pause_prepare(HeapCopy *copy);
// False once a major collection has begun since the first preparation.
bool short_pause_is_valid(const HeapCopy *copy, const Memory *memory);
// In the pause: wants the old blocks, and reads the CAFs, that point to young closures.
bool short_pause_want_remembered(HeapCopy *copy, const Memory *memory);
// After the pause. False if the copy is of no use.
bool short_pause_finish(HeapCopy *copy);
