// What must be known of a process before its heap can be read. It does not refer to the cache of
// images, so that any thread may use it.
#pragma once

#include "code/runtime_lookup.h"

typedef struct {
    ProcessSource *source;
    RuntimeFile file;
    GArray
        *statics; // of Extent, sorted: the initialised data of each file, where static closures are
} HeapTarget;

// Takes over `source`. NULL if it has no runtime.
HeapTarget *heap_target_create(ImageCache *images, ProcessSource *source);
void heap_target_destroy(HeapTarget *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapTarget, heap_target_destroy)
