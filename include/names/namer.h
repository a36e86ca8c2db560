// Names the locations of one file, from the best source that knows each.
#pragma once

#include "profile/frame.h"
#include "rts/code_index.h"

typedef struct Namer Namer;

// Sources are read when first needed. `index` must outlive the namer.
Namer *namer_create(CodeIndex *index);
void namer_destroy(Namer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Namer, namer_destroy)

// Sets the frames and role of a location whose file, offset, procedure and is_stg are set.
// With a NULL namer the location is spelled as unknown.
void namer_name(Namer *namer, Location *location);
