// Tells the sampler where the parts of a process's runtime are.
#pragma once

#include "capture/sampler.h"
#include "events/tracked_processes.h"

// For a process that has just been found to be a Haskell program. It also learns what that has
// inherited from its parent, and asks for a SNAPSHOT_EXIT.
void runtime_facts_introduce(const Sampler *sampler, TrackedProcess *tracked);
// Whenever the runtime has been found anew.
void runtime_facts_update(const Sampler *sampler, TrackedProcess *tracked);
