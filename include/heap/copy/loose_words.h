// The non-moving collector keeps old threads and weak pointers on lists of its own
// (rts/sm/NonMovingMark.c), which start in variables that a stripped program does not name. Its
// marking thread moves them from one list to another while the program runs, and meanwhile may have
// the rest of a list only in a register. So the runtime's variables and all registers are searched
// for those two.
#pragma once

#include "heap/copy/copy.h"

// In the pause, after the survey: the words that point into non-moving blocks.
GArray *loose_words_read(const HeapCopy *copy, const Pause *pause);
