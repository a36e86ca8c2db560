// Whether two sets of measurements differ by more than their own scatter explains.
#pragma once

#include "base/base.h"

enum { BEFORE, AFTER, SIDE_COUNT };

// The values that one figure had in several runs. All zeroes is an empty one.
typedef struct {
    size_t count;
    double mean;
    double squares; // the sum of the squared distances from the mean
} Series;

void series_add(Series *series, double value);

// The difference between the two means that chance alone exceeds one time in twenty, by Welch's
// t-test. It is 0 if neither side has two values, since nothing then shows their scatter.
double noise_between(const Series sides[SIDE_COUNT]);
// The same for two sums of samples, from the chance in sampling alone. `grains` are what one sample
// adds to each sum.
double noise_of_sampling(const double sums[SIDE_COUNT], const double grains[SIDE_COUNT]);
