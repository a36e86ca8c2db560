// Landmarks in the runtime's own code, found without symbols.
#pragma once

#include "binary/functions.h"
#include "rts/version.h"

typedef struct {
    Extent stg_run;     // switches from C to Haskell, and back
    Extent scheduler;   // calls StgRun
    Extent interpreter; // runs bytecode
    Extent c_code;      // the runtime's C, except a few hot functions that the linker moves
    Extent cmm_code;    // its hand-written Haskell-convention code lies in here
    GArray *collectors; // of Extent: a stack with one of these functions is collecting garbage
    GArray *concurrent_collectors; // of Extent: those of the collectors that run beside the program
    GArray *hot_functions;      // of Extent: the collector's inner loops, which lie outside c_code
    bool always_has_short_srts; // see Machine
    char *version;              // such as "9.6.6", or NULL
    char *way;                  // such as "rts_thr", or NULL
} RuntimeCode;

// NULL unless the runtime is linked into this file.
RuntimeCode *runtime_code_find(const Binary *binary, const GArray *functions);
void runtime_code_destroy(RuntimeCode *runtime);

// As rts_layout, with what also depends on the runtime's CPU.
RtsLayout rts_layout_of(const RuntimeCode *runtime);
