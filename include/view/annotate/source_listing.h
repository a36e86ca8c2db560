// A function's samples by source line, beside the source where that can be found.
#pragma once

#include "view/annotate/annotation.h"

// Looks for sources in `directories`, and in all that lie above them.
void source_listing_print(const Annotation *annotation, const GPtrArray *directories);
