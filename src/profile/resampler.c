// The weights are laid end to end, and one point is drawn in each unit of that line. A sample is
// copied once for each point that falls in it.
#include "profile/resampler.h"

#include <math.h>

// Points at the same place in each unit could keep step with the samples, as when the same threads
// are listed in turn, and always miss some. Multiples of this number fall in step with nothing.
#define GOLDEN_FRACTION 0.6180339887498949

uint64_t resampler_copies(Resampler *resampler, uint64_t weight, double unit) {
    resampler->position += unit > 0 ? (double)weight / unit : 1;
    double whole = floor(resampler->position);
    bool has_last_point = fmod(whole * GOLDEN_FRACTION, 1) < resampler->position - whole;
    uint64_t before = resampler->drawn;
    resampler->drawn = MAX(before, (uint64_t)whole + has_last_point);
    return resampler->drawn - before;
}
