// A selection that names something which the recording lacks is most often misspelt.
#pragma once

#include "analysis/query/source.h"

// Gives a notice for each thread, process, package or pattern that is in none of the sources, which
// share one selection.
void selection_check(const Source *sources, size_t count);
