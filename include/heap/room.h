// Memory for work that is as large as another program's heap. That program may be close to
// exhausting the machine, and we must not be what does it.
#pragma once

#include "base/base.h"

#define HUGE_PAGE_BYTES (2 * MIB)

typedef struct {
    uint64_t bytes;
    const char *limit; // what sets it, such as "this machine"
} Room;

// How much more we may take: the least of what the machine and each of our cgroups have left, less
// a margin for everyone else.
Room room_measure(void);
// The same, where `proc` and `cgroups` stand for /proc and /sys/fs/cgroup.
Room room_measure_in(const char *proc, const char *cgroups);

// An array in pages of its own, which grows without being copied. It starts as zeros.
typedef struct {
    void *data;
    size_t capacity; // in bytes
} BigArray;

// Takes what it grows by from `*allowance`. False if that is too little.
bool big_array_grow(BigArray *array, size_t bytes, uint64_t *allowance);
// Gives its size back to `*allowance`.
void big_array_clear(BigArray *array, uint64_t *allowance);

static inline bool big_array_reserve(BigArray *array, size_t bytes, uint64_t *allowance) {
    return G_LIKELY(bytes <= array->capacity) || big_array_grow(array, bytes, allowance);
}
