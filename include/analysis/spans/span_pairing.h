// Pairs each Haskell thread's START and STOP markers.
#pragma once

#include "eventlog/recording.h"

typedef enum {
    SPAN_WHOLE,
    SPAN_WITHOUT_STOP,  // its end is the thread's next START, or else the end of time
    SPAN_WITHOUT_START, // it was open when the recording began, and its start is 0
} SpanExtent;

typedef struct {
    uint64_t start;
    uint64_t end;
    Text label;
    const SampledProcess *process; // NULL if it is not known
    uint64_t haskell_thread;       // 0 if it is not known
    SpanExtent extent;
} Span;

// Of Span, by start; the array holds their labels. `*has_gaps` is set if markers were not watched
// all the time. Then only those spans are given that were watched from START to STOP.
GArray *spans_pair(const Recording *recording, bool *has_gaps);
