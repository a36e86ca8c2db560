// What each capability did over time, with the collections beside it.
#pragma once

#include "analysis/query/source.h"

#define MAX_TIMELINE_LANES 256

// Nanoseconds within one step. What they leave of the step was idle.
typedef struct {
    uint64_t by_activity[ACTIVITY_COUNT];
} TimelineCell;

typedef struct {
    const SampledProcess *process;
    uint32_t capability;
    TimelineCell *cells; // one for each step
} TimelineLane;

typedef struct {
    uint64_t start;
    uint64_t step;
    size_t step_count;
    GArray *lanes;  // of TimelineLane, by process and capability. Estimated from CPU samples
    GArray *pauses; // of GcPause, by start. Exact
} Timeline;

// Over the selected time and processes, in at most `most_steps` steps. It has no lanes unless the
// recording has the event cpu or wall.
Timeline *timeline_create(const Source *source, size_t most_steps);
void timeline_destroy(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_destroy)
