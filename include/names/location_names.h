// Names a location from what its own file tells.
#pragma once

#include "names/name_sources.h"

// Sets the frames and role of a location whose file, offset, procedure and is_stg are set. With
// NULL sources it is spelled as unknown. Returns false if `may_defer` has left the name
// provisional.
bool location_name(NameSources *sources, Location *location, bool may_defer);
// A new location for a link-time address, ready to be named.
Location *location_create_at(const CodeIndex *index, const CodeFile *file, uint64_t address,
                             bool is_stg);
