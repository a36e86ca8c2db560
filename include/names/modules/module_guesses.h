// Guesses the module of each stretch of a stripped binary's code, from its anchors.
#pragma once

#include "names/recovery/recovered_names.h"
#include "rts/version.h"

// Starts the module's name where a neighbouring module is nearly as likely.
#define DOUBTFUL_MODULE_MARK '?'

void module_guesses_make(const Binary *binary, const RtsLayout *layout, NameList *out);
