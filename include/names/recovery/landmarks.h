// Where in a binary the largest pieces of each object might lie, going by a few of their bytes.
#pragma once

#include "names/recovery/pieces.h"

// Of Placement, grouped by piece, largest pieces first. A piece that has any has all its places.
GArray *landmarks_find(Pieces *pieces);
