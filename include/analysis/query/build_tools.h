// Finds the program in a recording of `cabal run`, `cabal test` or `stack`.
#pragma once

#include "eventlog/recording.h"

// If the target was such a tool: the names of the Haskell programs that it ran, other than
// compilers and their like. NULL if it was none, or ran none.
GPtrArray *programs_under_build_tool(const Recording *recording);
