// What a stretch of code refers to, found by matching opcode bytes. That is a hundred times
// faster than decoding, and yields stray entries, so callers accept only exact targets.
#pragma once

#include "binary/functions.h"

typedef enum {
    REFERENCE_CALL,
    REFERENCE_JUMP,
    REFERENCE_ADDRESS, // loaded into a register
} ReferenceKind;

typedef struct {
    uint64_t target;
    uint64_t site;
    ReferenceKind kind;
} Reference;

// Appends to `references`, in order of site, those in `code` whose target is in the binary.
void references_scan(const Binary *binary, Extent code, GArray *references);
