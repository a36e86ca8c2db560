// Walking a Haskell thread's stack, frame by frame, through info tables.
#pragma once

#include "unwind/walk.h"

// Pushes `leaf`, the code that the thread is in, and then its frames. Either `leaf` may be NULL,
// or `sp_register`, the value that rbp had there, may be wrong or 0.
StackStatus stg_unwind(const Walk *walk, const SnapshotThread *thread, Site *leaf,
                       uint64_t sp_register);

// Where Sp was when the thread last stored it, or 0.
uint64_t stg_saved_sp(const Walk *walk, const SnapshotThread *thread);
