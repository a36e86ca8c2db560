#include "analysis/noise.h"

#include <math.h>

void series_add(Series *series, double value) {
    double step = value - series->mean;
    series->mean += step / (double)++series->count;
    series->squares += step * (value - series->mean);
}

// Student's t for 95%, both sides, by degrees of freedom.
static double critical_value(double freedom) {
    static const double table[] = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
    size_t whole = (size_t)MAX(freedom + 1e-6, 1);
    return whole <= G_N_ELEMENTS(table) ? table[whole - 1] : 1.96 + 2.6 / freedom;
}

static double variance_of(const Series *series) {
    return series->count > 1 ? series->squares / (double)(series->count - 1) : 0;
}

double noise_between(const Series sides[SIDE_COUNT]) {
    double errors[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++) {
        // A single run is taken to scatter as the other side's do.
        const Series *known = sides[side].count > 1 ? &sides[side] : &sides[!side];
        errors[side] = variance_of(known) / (double)MAX(sides[side].count, 1);
    }
    double error = errors[BEFORE] + errors[AFTER];
    if (error <= 0)
        return 0;
    double before = (double)sides[BEFORE].count - 1;
    double after = (double)sides[AFTER].count - 1;
    double freedom =
        before > 0 && after > 0
            ? error * error /
                  (errors[BEFORE] * errors[BEFORE] / before + errors[AFTER] * errors[AFTER] / after)
            : MAX(before, after);
    return critical_value(freedom) * sqrt(error);
}

// A count of samples varies by its square root from run to run.
double noise_of_sampling(const double sums[SIDE_COUNT], const double grains[SIDE_COUNT]) {
    return 2 * sqrt(sums[BEFORE] * grains[BEFORE] + sums[AFTER] * grains[AFTER]);
}
