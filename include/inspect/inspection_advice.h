// What would give a program better names, the cheapest first.
#pragma once

#include "inspect/inspection_result.h"

// `guessed` counts, by package, the probed addresses that got only a guess.
void inspection_advise(Inspection *inspection, GHashTable *guessed);
