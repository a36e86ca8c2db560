// Names code that runs on the Haskell stack, be it compiled Haskell or the runtime's Cmm.
#pragma once

#include "names/name_sources.h"

// Fills in `frame`, and the location's procedure and role. Returns false if `may_defer` has left
// the name provisional.
bool haskell_name(NameSources *sources, Location *location, bool may_defer, Frame *frame);
