// The samples of the event gc, read as pauses.
#pragma once

#include "eventlog/contents.h"
#include "profile/probe_frames.h"

// False for an estimate that stands for several pauses, which has no true time.
bool pause_of_sample(const Sample *sample, GcPause *out);
