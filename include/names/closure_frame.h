// What a census, and every other view of the heap, calls an object.
#pragma once

#include "profile/frame.h"

// `constructor` is as closure_constructor_name gives it, `own` is the frame of the object's code,
// and `applied` that of the function which it applies. Each may be NULL.
Frame closure_frame(uint32_t type, const char *constructor, const Frame *own, const Frame *applied);
// `code` with a word before its name. NULL is code in no file, such as GHCi's.
Frame prefixed_frame(const char *prefix, const Frame *code, const char *suffix);
