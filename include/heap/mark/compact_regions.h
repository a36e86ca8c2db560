// What is in a compact region. Nothing in one is ever freed by itself, so all of it is counted.
#pragma once

#include "heap/copy/copy.h"
#include "heap/kinds.h"

// `words` is as in HeapKind. It returns whether to go on.
typedef bool CompactedVisit(void *context, HeapKind *kind, uint64_t words);

// `region` is the address of the region's closure, and `code` is its code.
void compact_region_visit(const HeapCopy *copy, HeapKinds *kinds, uint64_t region, uint64_t code,
                          CompactedVisit *visit, void *context);
