// How snapshots become weighted samples, for the events where that is more than one for one.
#pragma once

#include "capture/sampler.h"
#include "events/emitter.h"

typedef struct Meter Meter;

struct Meter {
    // Takes over the capture.
    void (*take)(Meter *meter, TrackedProcess *tracked, Capture *capture);
    // Called for each Haskell process, once for each sampling period.
    void (*poll)(Meter *meter, TrackedProcess *tracked);
    // Sends what it still holds of the process.
    void (*forget)(Meter *meter, TrackedProcess *tracked);
    void (*destroy)(Meter *meter);
};

Meter *wall_meter_create(Emitter *emitter, const SamplerOptions *options);
Meter *allocation_meter_create(Emitter *emitter, const SamplerOptions *options,
                               const Sampler *sampler);
