// The profile behind the live view: the last few seconds, and everything so far.
#pragma once

#include "profile/summary.h"

typedef struct {
    Summary *summary;
    GArray *figures; // the first and the latest RuntimeFigures of each process
    uint64_t start;  // by the clock
    uint64_t idle;   // time that it spent paused
} LiveWindow;

typedef struct LiveProfile LiveProfile;

LiveProfile *live_profile_create(void);
void live_profile_destroy(LiveProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LiveProfile, live_profile_destroy)

Sink live_profile_sink(LiveProfile *profile);
void live_profile_reset(LiveProfile *profile);
// While it is frozen, no time passes for it.
void live_profile_freeze(LiveProfile *profile, bool is_frozen);

// With its call tree finished. Valid until the next call of any of these.
const LiveWindow *live_profile_window(LiveProfile *profile, bool since_start);
uint64_t live_profile_length(const LiveProfile *profile, const LiveWindow *window);
