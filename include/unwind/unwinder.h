// One true stack from a snapshot: C and Haskell frames joined, under the right root.
#pragma once

#include "unwind/collector.h"

typedef struct {
    StackStatus status;
    BrokenReason broken_reason;
    const Site *thunk;            // see Sample
    Activity activity;            // in user space
    const SnapshotThread *thread; // the innermost Haskell thread on the stack, or NULL
    CollectorWork collector;
} Unwound;

// Replaces the contents of the walk's stack.
Unwound unwind_snapshot(const Walk *given);
