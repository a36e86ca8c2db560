// GHC names an instance by joining its class and type, as in `MonadIO`, which could be either.
#pragma once

#include "base/base.h"

// "Monad IO" where there is only one way to read `joined`, or where `method`, which may be NULL,
// settles the class. Otherwise `joined` as it is.
char *spell_instance(const char *joined, const char *method);
// Whether one of the commonest classes has a method of this name.
bool is_known_method(const char *name);
// The method in field `index` of a dictionary of this class, or NULL if that is not known.
char *class_method_at(const char *class_name, size_t index);
