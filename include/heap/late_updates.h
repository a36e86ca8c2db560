// Tells the old thunks that were updated after a short pause from those that were updated before
// it.
#pragma once

#include "heap/copy.h"

typedef struct LateUpdates LateUpdates;

LateUpdates *late_updates_create(const HeapCopy *copy);
void late_updates_destroy(LateUpdates *updates);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LateUpdates, late_updates_destroy)

// To be called often while the program runs. It does nothing if the last look was too recent.
void late_updates_look(LateUpdates *updates);
// Before an update is written into the copy. `thunk` points into the copy, and its word number
// `target` is where the value goes. A static thunk is ignored.
void late_updates_save(LateUpdates *updates, uint64_t *thunk, size_t target);
// Puts back each saved thunk whose update proved to be late.
void late_updates_undo(LateUpdates *updates);
