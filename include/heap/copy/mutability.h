// Tells how a group of old blocks, which has been copied while the program ran, can change before
// the next major collection.
#pragma once

#include "heap/copy/copy.h"
#include "rts/closure_names.h"

typedef struct MutabilityScan MutabilityScan;

MutabilityScan *mutability_scan_create(HeapCopy *copy);
void mutability_scan_destroy(MutabilityScan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MutabilityScan, mutability_scan_destroy)

// `head` is the group's first block. The copy's blocks must have been surveyed before it was read.
Mutability group_mutability(MutabilityScan *scan, size_t head);
// How many bytes from the group's start matter to a census.
size_t group_compared_bytes(const HeapCopy *copy, size_t head);
// Whether a later read of those bytes differs from the copy in anything but the contents of byte
// arrays.
bool group_has_changed(MutabilityScan *scan, size_t head, const uint64_t *later);
