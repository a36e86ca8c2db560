// The profile behind the live view: the last few seconds, and everything so far.
#pragma once

#include "profile/summary.h"

typedef struct {
    Summary *summaries[MAX_EVENTS]; // with the stacks that tables show
    GArray *figures;                // the first and the latest RuntimeFigures of each process
    uint64_t start;                 // by the clock
    uint64_t idle;                  // time that it spent paused
} LiveWindow;

typedef struct LiveProfile LiveProfile;

// `info` must outlive it.
LiveProfile *live_profile_create(const ProfileInfo *info);
void live_profile_destroy(LiveProfile *profile);

Sink live_profile_sink(LiveProfile *profile);
void live_profile_reset(LiveProfile *profile);
// While it is frozen, no time passes for it.
void live_profile_freeze(LiveProfile *profile, bool is_frozen);

// With the call tree of `event` finished. Valid until the next call of any of these. The summary of
// a snapshot event is of one census: the latest of any process.
const LiveWindow *live_profile_window(LiveProfile *profile, uint32_t event, bool since_start);
uint64_t live_profile_length(const LiveProfile *profile, const LiveWindow *window);
