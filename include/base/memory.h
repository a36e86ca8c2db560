// A target's address space, be it a snapshot, a live process or a core file. Any read may fail.
#pragma once

#include "base/base.h"

typedef struct {
    bool (*read)(void *context, uint64_t address, void *out, size_t size);
    void *context;
    bool *has_failed; // may be NULL; see memory_checked
} Memory;

// The same memory, where any read that fails sets `*has_failed`. Code that reads many fields can
// then check once, at its end, whether its zeros were real.
static inline Memory memory_checked(Memory memory, bool *has_failed) {
    memory.has_failed = has_failed;
    return memory;
}

static inline bool memory_read(const Memory *memory, uint64_t address, void *out, size_t size) {
    if (memory->read && memory->read(memory->context, address, out, size))
        return true;
    if (memory->has_failed)
        *memory->has_failed = true;
    return false;
}

static inline bool memory_word(const Memory *memory, uint64_t address, uint64_t *out) {
    return memory_read(memory, address, out, sizeof *out);
}

// An unsigned field of `width` bytes, or 0 where it cannot be read, which memory_checked shows.
static inline uint64_t memory_field(const Memory *memory, uint64_t address, size_t width) {
    uint64_t value = 0;
    return memory_read(memory, address, &value, width) ? value : 0;
}
