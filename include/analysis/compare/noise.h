// Whether two sets of measurements differ by more than their own scatter explains.
#pragma once

#include "base/base.h"

enum { BEFORE, AFTER, SIDE_COUNT };

// What one figure typically was in several runs. On a shared machine a few runs are far slower than
// the rest, so the lowest fifth and the highest fifth of the values are left out.
typedef struct {
    size_t count; // of the values that are left
    double mean;
    double variance; // of that mean
} Estimate;

// Sorts `values`, which are doubles.
Estimate estimate_of(GArray *values);

// The difference between the two means that chance alone exceeds one time in twenty, by Yuen's
// test, which is Welch's t-test for trimmed means. It is 0 if neither side has two values, since
// nothing then shows their scatter.
double noise_between(const Estimate sides[SIDE_COUNT]);
// How far chance alone moves one mean, one time in twenty.
double noise_of_mean(Estimate estimate);
// As noise_between for two sums of samples, from the chance in sampling alone. `grains` are what
// one sample adds to each sum.
double noise_of_sampling(const double sums[SIDE_COUNT], const double grains[SIDE_COUNT]);
