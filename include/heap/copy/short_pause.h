// Copies the oldest generation while the program runs, so that the pause need not.
#pragma once

#include "heap/copy/copy.h"

// Before the pause. It may be called again, to catch up. False if the copy is of no more use.
bool short_pause_prepare(HeapCopy *copy);
// False once a major collection has begun since the first preparation.
bool short_pause_is_valid(const HeapCopy *copy, const Memory *memory);
// After the pause: COPY_DONE only if all that the pause did not read is proved to have been as the
// copy has it. After COPY_TOO_EARLY, the next pause will read more.
CopyOutcome short_pause_prove(HeapCopy *copy);
