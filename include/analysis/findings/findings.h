// What is wrong with a program, as far as a recording shows it, and what to change. A wrong finding
// is worse than none, so each needs clear evidence. docs/findings.md lists them.
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/query/source.h"

// Of Finding, costliest first. They are about whole processes in the selected time, and draw on
// every event of the recording, whichever is chosen.
// What is suspicious but no more, and how to make sure, is added to `doubts` unless that is NULL.
GArray *findings_of(const Source *source, GPtrArray *doubts);
