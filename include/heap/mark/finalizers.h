// Counts the weak pointers that have finalizers, as a ForeignPtr has. Memory that such a finalizer
// frees lies outside the heap, so it does not bring the next collection any nearer.
#pragma once

#include "heap/mark/walk.h"

// `weaks` are Closures.
uint64_t finalizers_count(HeapWalk *walk, const GArray *weaks);
// An estimate of what malloc holds for the arguments of their C finalizers. It counts only what
// those point to directly, and only with glibc's malloc.
uint64_t finalizers_malloc_bytes(HeapWalk *walk, const GArray *weaks);
