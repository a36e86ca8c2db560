// Where the garbage collector starts from, and whether it is at work.
#pragma once

#include "rts/live/runtime.h"

#define MAX_CAF_LISTS 4

// The addresses of the runtime's variables that lead to roots.
typedef struct {
    uint64_t stable_table; // 0 if it was not found
    Extent stable_entries; // the table that it pointed to
    uint64_t caf_lists[MAX_CAF_LISTS];
} RootVariables;

// `heap` is where the heap is or may come to be, and `statics` tells static closures from other
// addresses.
RootVariables gc_roots_find(const Runtime *runtime, const Memory *memory, Extent heap,
                            const GArray *statics);
// The CAF that a link in a list of kept CAFs points to, or 0 at the list's end.
uint64_t gc_roots_linked_caf(uint64_t link);
// The first weak pointer of each list, as words.
GArray *gc_roots_weak_lists(const Runtime *runtime, const Memory *memory);
// Of Extent: the runtime's structures that the lists of threads and weak pointers start in.
GArray *gc_roots_structures(const Runtime *runtime);

// Whether the oldest generation is marked where it lies, as with +RTS -c, rather than copied.
bool gc_marks_in_place(const Runtime *runtime, const Memory *memory);
// Whether a collection of the generation has begun to move its closures, and not finished.
bool gc_is_collecting(const Runtime *runtime, const Memory *memory, uint32_t generation);
bool gc_is_collecting_any(const Runtime *runtime, const Memory *memory);
