#include "analysis/query/trend.h"

#include "base/clock.h"

#include <math.h>

// How far a reading may lie from the line between the first and the last, as a share of the growth.
#define TOLERANCE 0.15

GArray *readings_create(void) {
    return g_array_new(false, false, sizeof(Reading));
}

void readings_add(GArray *readings, uint64_t time, uint64_t value) {
    g_array_append_vals(readings, (&(Reading){time, value}), 1);
}

static Trend fit(const Reading *readings, size_t count) {
    if (count == 0)
        return (Trend){0};
    Trend trend = {.first = readings[0], .last = readings[count - 1]};
    if (trend.last.value <= trend.first.value || trend.last.time <= trend.first.time)
        return trend;
    trend.growth = trend.last.value - trend.first.value;
    double slope = (double)trend.growth / (double)(trend.last.time - trend.first.time);
    trend.per_second = (uint64_t)MIN(slope * (double)SECOND, 1e18);
    trend.is_steady = count >= TREND_READINGS;
    for (size_t i = 0; i < count; i++) {
        double expected = (double)trend.first.value +
                          slope * ((double)readings[i].time - (double)trend.first.time);
        trend.is_steady &=
            fabs((double)readings[i].value - expected) <= TOLERANCE * (double)trend.growth;
    }
    return trend;
}

Trend trend_of(const GArray *readings) {
    const Reading *all = (const Reading *)readings->data;
    Trend whole = fit(all, readings->len);
    if (whole.is_steady || readings->len < TREND_READINGS)
        return whole;
    size_t skipped =
        count_at_or_below(readings, whole.first.time + (whole.last.time - whole.first.time) / 3);
    Trend later = fit(all + skipped, readings->len - skipped);
    return later.is_steady ? later : whole;
}
