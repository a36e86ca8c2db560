// Tells the code that only joins actions, such as `>>=` and `many`, from the code that they join.
#pragma once

#include "profile/frame.h"

// A method of Functor, Applicative, Monad or Alternative.
bool frame_is_monad_method(const Frame *frame);
// A method of any instance, or code of a well-known library of monads, parsers or streams.
bool frame_is_combinator(const Frame *frame);
