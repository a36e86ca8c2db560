// A function's samples by machine instruction.
#pragma once

#include "names/late_naming.h"
#include "view/annotate/annotation.h"

// Those of the spots that lie in `file`, the hottest procedure first. Unless `shows_all`, long
// stretches without samples and the coldest procedures are left out.
void instruction_listing_print(const Annotation *annotation, const CodeFile *file,
                               const NamedCode *code, bool shows_all);
