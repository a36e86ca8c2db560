// A flame graph as a static SVG picture.
#pragma once

#include "profile/call_tree.h"

#include <stdio.h>

// `tree` is finished. With `before`, the earlier total of each node, colour shows the change.
void flame_graph_write(const CallTree *tree, const uint64_t *before, const char *title,
                       WeightUnit unit, FILE *out);
