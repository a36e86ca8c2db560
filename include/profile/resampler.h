// Turns samples of unequal weights into samples of equal weight, for formats that have no weights.
#pragma once

#include "base/base.h"

typedef struct {
    double position; // the weight so far, in units of the new weight
    uint64_t drawn;
} Resampler;

// How many samples of the weight `unit` stand for the next one, which has `weight`. If all have the
// weight `unit`, it is always one.
uint64_t resampler_copies(Resampler *resampler, uint64_t weight, double unit);
