// Where in a function a breakpoint goes, so that it is hit once for each call, and cheaply.
#pragma once

#include "rts/files/code_index.h"

typedef enum {
    BREAK_AT_ENTRY,   // the arguments must still be in their registers
    BREAK_IN_C,       // anywhere that each call passes once
    BREAK_IN_HASKELL, // likewise, but a call that fails its stack or heap check comes again
} BreakRule;

typedef struct {
    uint64_t offset; // in the file
    bool is_stepped; // the kernel cannot emulate the instruction there
} BreakpointSite;

// The place for the function at `entry`. False unless an instruction lies there.
bool breakpoint_site_choose(const CodeIndex *index, uint64_t entry, BreakRule rule,
                            BreakpointSite *out);
