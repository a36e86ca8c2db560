// Cutting a call tree down to a size that a page or a picture can hold.
#pragma once

#include "profile/call_tree.h"

// For each node of a finished tree, whether it is among the at most `most` that matter most: the
// heavy ones, and those near the root. With a node, its parent is chosen too.
bool *pruning_choose_nodes(const CallTree *tree, size_t most);

// A copy of a finished tree with only those nodes. Any other stack keeps its chosen part and,
// unless that function is very light, its leaf, with LEFT_OUT_FRAME between. `*new_nodes` is set to
// say where each node that has self weight went.
CallTree *pruning_apply(const CallTree *tree, size_t most, uint32_t **new_nodes);
