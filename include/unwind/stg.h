// Walking a Haskell thread's stack, frame by frame, through info tables.
#pragma once

#include "unwind/callers.h"

// Pushes `leaf`, the code that the thread is in, and then its frames. `leaf` may be NULL.
// `sp_register`, the value that STG_SP had there, may be wrong or 0. `top` gets all but its leaf
// and registers.
WalkEnd stg_unwind(const Walk *walk, const SnapshotThread *thread, Site *leaf, uint64_t sp_register,
                   StackTop *top);

// NULL unless `code` is that of a thunk.
Site *stg_thunk_site(const Walk *walk, uint64_t code);
// Where Sp was when the thread last stored it, or 0.
uint64_t stg_saved_sp(const Walk *walk, const SnapshotThread *thread);
