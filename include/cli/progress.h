// What `record` and `agent` tell of their sampling, while it runs and when it has ended.
#pragma once

#include "collector/collector.h"

// For a status line: "1.2 s, 119 samples, 0 lost", with a count for each event if there are
// several.
char *progress_describe(const Collector *collector);
// A notice for each event.
void progress_summarise(const Collector *collector);
