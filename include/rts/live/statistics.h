// The figures of +RTS -s, which the runtime keeps even when nobody asks for them.
#pragma once

#include "rts/live/runtime.h"

// What statistics_read carries from one reading to the next. Starts out as zeroes.
typedef struct {
    uint64_t address; // from statistics_find; may be 0
    uint32_t major_collections;
    uint64_t cumulative_live_bytes;
    uint64_t live_bytes;
    // A forked child goes on from its parent's counts, which all figures leave out.
    bool is_forked;
    bool lacks_inheritance; // the next is not known yet
    uint64_t inherited_bytes;
    uint32_t inherited_collections[MAX_GENERATIONS];
} Statistics;

// Takes what is not known of a forked child's inheritance to be its counts now.
void statistics_note_inheritance(const Runtime *runtime, const Memory *memory,
                                 Statistics *statistics);
// The address of the runtime's statistics, or 0. There are none before the first collection.
uint64_t statistics_find(const Runtime *runtime, const Memory *memory);

// All but the time, the process, and what only the kernel knows.
bool statistics_read(const Runtime *runtime, const Memory *memory, Statistics *statistics,
                     RuntimeFigures *out);
// Brings `figures` up to the program's exit, from a copy of the runtime's variables as they were
// then. That is all there is to go by, since the runtime has freed its other structures.
bool statistics_read_final(const RuntimeFile *file, const Memory *variables, Statistics *statistics,
                           RuntimeFigures *figures);
