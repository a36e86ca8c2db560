// What the name of a kind of heap object says of it. names/closure_frame.h makes those names.
#pragma once

#include "base/base.h"

#define OBJECT_THUNK "thunk"
#define OBJECT_FUNCTION "function"
#define OBJECT_APPLIED " (applied)"
#define OBJECT_PARTLY_APPLIED " (partly applied)"

// A constructor has a module before its name, and the runtime's own objects have none.
static inline bool object_is_constructor(const char *name) {
    return g_unichar_isupper(g_utf8_get_char_validated(name, -1)) &&
           name[strcspn(name, ". ")] == '.';
}

// Whether the runtime builds such objects, or lends them one of its ready-made thunks. They have no
// code of their own, which `-e live:NAME` needs.
static inline bool object_is_of_runtime(const char *name) {
    return !name[strspn(name, G_CSET_A_2_Z G_CSET_DIGITS "_")] ||
           g_str_has_suffix(name, OBJECT_APPLIED) ||
           g_str_has_suffix(name, OBJECT_PARTLY_APPLIED) || strstr(name, " stg_");
}
