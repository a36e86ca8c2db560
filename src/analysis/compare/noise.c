#include "analysis/compare/noise.h"

#include <math.h>

static int compare_values(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

// For the variance, each value that is left out counts as the nearest one that is not.
Estimate estimate_of(GArray *values) {
    g_array_sort(values, compare_values);
    const double *sorted = (const double *)values->data;
    size_t all = values->len;
    size_t cut = all / 5;
    Estimate estimate = {all - 2 * cut};
    double kept = (double)estimate.count;
    for (size_t i = cut; i < all - cut; i++)
        estimate.mean += sorted[i] / kept;
    double middle = 0;
    for (size_t i = 0; i < all; i++)
        middle += sorted[CLAMP(i, cut, all - cut - 1)] / (double)all;
    for (size_t i = 0; kept > 1 && i < all; i++)
        estimate.variance +=
            pow(sorted[CLAMP(i, cut, all - cut - 1)] - middle, 2) / (kept * (kept - 1));
    return estimate;
}

// Student's t for 95%, both sides, by degrees of freedom.
static double critical_value(double freedom) {
    static const double table[] = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
    size_t whole = (size_t)MAX(freedom + 1e-6, 1);
    return whole <= G_N_ELEMENTS(table) ? table[whole - 1] : 1.96 + 2.6 / freedom;
}

double noise_between(const Estimate sides[SIDE_COUNT]) {
    double errors[SIDE_COUNT];
    // A single run is taken to scatter as each of the other side's does.
    for (int side = 0; side < SIDE_COUNT; side++)
        errors[side] = sides[side].count > 1 ? sides[side].variance
                                             : sides[!side].variance * (double)sides[!side].count;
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

double noise_of_mean(Estimate estimate) {
    return critical_value((double)estimate.count - 1) * sqrt(estimate.variance);
}

// A count of samples varies by its square root from run to run.
double noise_of_sampling(const double sums[SIDE_COUNT], const double grains[SIDE_COUNT]) {
    return 2 * sqrt(sums[BEFORE] * grains[BEFORE] + sums[AFTER] * grains[AFTER]);
}
