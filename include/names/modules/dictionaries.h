// Names the methods of an instance that have no name of their own, by their place in its
// dictionary.
#pragma once

#include "names/modules/bindings_query.h"

typedef void (*MethodVisitor)(void *context, uint64_t closure, const char *name);

// Calls `visit` with the closure and the spelling of each method that can be named in this way.
void dictionaries_name_methods(const BindingsQuery *query, MethodVisitor visit, void *context);
