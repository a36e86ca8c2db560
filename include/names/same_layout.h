// Whether a build has its code where a recording's file had, judged without that file.
#pragma once

#include "names/named_code.h"

// `locations` are those of the recorded file.
bool has_same_layout(const NamedCode *code, const GPtrArray *locations);
