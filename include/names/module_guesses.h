// Guesses the module of each stretch of a stripped binary's code, from its anchors.
#pragma once

#include "names/recovered_names.h"

// `version` is as from ghc_version_number.
void module_guesses_make(const Binary *binary, unsigned version, NameList *out);
