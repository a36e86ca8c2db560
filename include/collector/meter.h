// How snapshots become weighted samples, for the events where that is more than one for one.
#pragma once

#include "collector/outlet.h"
#include "sampler/sampler.h"

typedef struct Meter Meter;

struct Meter {
    // Takes over the capture.
    void (*take)(Meter *meter, Subject *subject, Capture *capture);
    // Called for each Haskell process, once for each sampling period.
    void (*poll)(Meter *meter, Subject *subject);
    // Sends what it still holds of the process.
    void (*forget)(Meter *meter, Subject *subject);
    void (*destroy)(Meter *meter);
};

Meter *wall_meter_create(Outlet *outlet, const SamplerOptions *options);
Meter *allocation_meter_create(Outlet *outlet, const SamplerOptions *options,
                               const Sampler *sampler);
