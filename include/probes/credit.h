// How the time that probes may take of their targets is shared among them.
#pragma once

#include "base/base.h"

// Adds `earned` to the credits in equal parts, but none beyond `most`. What a full one cannot take
// goes to the others. So a busy probe gets what rare ones leave, and never takes theirs.
void probe_credit_share(double *credits, size_t count, double earned, double most);
