// What the caller of a pause knows about the process, so that the pause can disturb it less.
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct PauseGuide PauseGuide;

// Each kind starts its own structure with this one. Either function may be NULL.
struct PauseGuide {
    // Whether the thread has so far been unable to change what is copied. It is then left to run,
    // and asked about again when the copy is done.
    bool (*is_bystander)(const PauseGuide *guide, pid_t thread);
    // The stop comes as soon as this holds, or the cue comes, or else after a quarter of a second.
    // `has_cue` says whether it is worth waiting for that.
    bool (*is_good_moment)(const PauseGuide *guide, bool has_cue);
    uint64_t cue; // the address of 4 bytes that the process writes at the best moment; or 0
};
