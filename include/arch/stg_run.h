// Where Haskell code runs on the C stack. The BPF program includes this too.
//
// The scheduler enters Haskell by calling StgRun (rts/StgCRun.c), which saves some registers, sets
// aside a fixed area for spills, and jumps. Haskell code only ever jumps, so the C stack pointer
// stays where StgRun left it. Every CPU defines:
//
//   STG_RUN_RETURN_ADDRESS    how far above that stack pointer StgRun's return address lies
//   STG_RUN_SAVED_REGISTERS   and where its saved registers start
//   STG_RUN_SIGNATURE         a word of StgRun's code, STG_RUN_SIGNATURE_OFFSET bytes into it
//   RED_ZONE_BYTES            how much a C function may use below the stack pointer
//   USER_ADDRESS_BITS         no address in a program has more
//   direct_call_target()      from a return address and the four bytes before it
#pragma once

#include "arch/x86_64/stg_run.h"
