// The function by which a wait is known to the person who wrote the program.
#pragma once

#include "profile/fold.h"

// The innermost Haskell frame that is not one of the standard libraries' ways of waiting, such as
// withMVar or atomically; failing that the innermost Haskell frame, or NULL.
const Frame *waiting_place(const ShownStack *stack);
