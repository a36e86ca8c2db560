// Making a copy of the heap: what comes before the pause, and what is done in it.
#pragma once

#include "heap/copy/copy.h"

// Finds the heap and its roots, and takes the memory for them from `*allowance`, which must outlive
// the copy. The result is NULL if that is less than `*needed`, or if there is no heap, when
// `*needed` is 0.
HeapCopy *heap_copy_create(const HeapTarget *target, const Runtime *runtime, uint64_t *allowance,
                           uint64_t *needed);
// Copies all that has not been copied ahead. It may be called again, for another pause. With
// `insists`, a running thread whose registers cannot be found is guessed at.
CopyOutcome heap_copy_take(HeapCopy *copy, const Pause *pause, bool insists);
