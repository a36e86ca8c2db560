// Whether a probe was disarmed for part of a recording, to keep its budget.
#pragma once

#include "analysis/source.h"

// A sentence that says so, if the source's event had gaps in the selection; else NULL.
char *probe_estimate_note(const Source *source);
