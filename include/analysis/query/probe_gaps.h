// Whether a probe was disarmed for part of a recording: to keep its budget, or since it came late.
#pragma once

#include "analysis/query/source.h"

typedef struct {
    uint64_t length; // of the selected time in which it was off in some selected process
    double armed_percent;
    bool is_filled;   // the recording has made-up samples in place of those that were missed
    const char *what; // which of its points were off, or NULL if it was not always the same ones
} ProbeGaps;

// `probe` is the name of an event, or EVENT_MARKERS.
ProbeGaps probe_gaps_of(const Source *source, const char *probe);
// Whether the source's event counts things, and has missed some.
bool source_is_lower_bound(const Source *source);
// A sentence that says so, if the source's event had gaps in the selection; else NULL.
char *probe_gaps_note(const Source *source);
// The same for markers.
char *marker_gaps_note(const Source *source);
