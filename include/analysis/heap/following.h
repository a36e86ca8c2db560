// What a reader must know of an event that follows objects through collections.
#pragma once

#include "analysis/query/source.h"

// Adds a sentence on each process that it gave up on; and on how rough the census is, of which
// `counts` tells. It adds nothing for any other event.
void following_add_notes(const Source *source, const SampleCounts *counts, GPtrArray *notes);
bool following_has_ended(const Source *source);
