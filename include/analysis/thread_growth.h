// Whether a program's threads pile up, by the counts that -e wall records.
#pragma once

#include "analysis/locks.h"

// All but its `function`.
ThreadGrowth thread_growth_of(const Source *source);
