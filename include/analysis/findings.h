// What is wrong with a program, as far as a recording shows it, and what to change. A wrong finding
// is worse than none, so each needs clear evidence. docs/profiling.md lists them.
#pragma once

#include "analysis/finding.h"
#include "analysis/source.h"

// Of Finding, costliest first. They are about whole processes in the selected time, and draw on
// every event of the recording, whichever is chosen.
GArray *findings_of(const Source *source);
// The problem and then the remedy.
char *finding_text(const Finding *finding);
