// The function by which a wait is known to the person who wrote the program.
#pragma once

#include "profile/fold.h"

// The innermost Haskell frame that is not one of the standard libraries' ways of waiting, such as
// withMVar or atomically; failing that the innermost Haskell frame, or NULL.
const Frame *waiting_place(const ShownStack *stack);

// The program's own function, by the `packages` of analysis/query/own_code.h; failing that, the
// above.
const Frame *own_waiting_place(GHashTable *packages, const ShownStack *stack);
