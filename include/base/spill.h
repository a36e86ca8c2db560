// Bytes that are appended and read back, in bounded memory: all but the last few megabytes go to a
// temporary file.
#pragma once

#include "base/base.h"

// A read within one of these is cached.
#define SPILL_BLOCK_BYTES (8 * KIB)

typedef struct Spill Spill;

Spill *spill_create(void);
void spill_destroy(Spill *spill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spill, spill_destroy)

uint64_t spill_size(const Spill *spill);
void spill_append(Spill *spill, const void *bytes, size_t size);
// All of it must have been appended.
void spill_read(Spill *spill, uint64_t offset, void *out, size_t size);
