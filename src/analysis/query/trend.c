#include "analysis/query/trend.h"

#include "base/clock.h"
#include "profile/sample.h"

#include <math.h>

// How far a reading may lie from the line between the first and the last, as a share of the growth.
#define TOLERANCE 0.15
#define PARTS TREND_READINGS
#define SMALLEST_RISE_PERCENT 10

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

// A leak raises the floor. So the readings are cut into four parts, and the least value of each
// part must be above that of the one before, by a fair share of the whole rise.
static bool floor_rises(const Reading *readings, size_t count) {
    if (count < PARTS)
        return false;
    uint64_t floors[PARTS];
    for (size_t part = 0; part < PARTS; part++) {
        floors[part] = UINT64_MAX;
        for (size_t i = part * count / PARTS; i < (part + 1) * count / PARTS; i++)
            floors[part] = MIN(floors[part], readings[i].value);
    }
    uint64_t rise = floors[PARTS - 1] - MIN(floors[0], floors[PARTS - 1]);
    uint64_t fair_share = rise / ((uint64_t)PARTS * PARTS);
    for (size_t part = 1; part < PARTS; part++) {
        if (floors[part] <= floors[part - 1] || floors[part] - floors[part - 1] < fair_share)
            return false;
    }
    return percent_of(rise, floors[PARTS - 1]) >= SMALLEST_RISE_PERCENT;
}

Growth growth_of(const GArray *readings) {
    const Reading *all = (const Reading *)readings->data;
    if (readings->len == 0)
        return (Growth){0};
    double mean_time = 0;
    FOR_EACH_ELEMENT (const Reading, reading, readings)
        mean_time += seconds_of(reading->time) / (double)readings->len;
    double spread = 0;
    double joint = 0;
    FOR_EACH_ELEMENT (const Reading, reading, readings) {
        double time = seconds_of(reading->time) - mean_time;
        spread += time * time;
        joint += time * ((double)reading->value - (double)all->value);
    }
    double slope = spread > 0 ? joint / spread : 0;
    return (Growth){all->value, all[readings->len - 1].value, slope,
                    slope > 0 && floor_rises(all, readings->len)};
}

bool readings_always_rise(const GArray *readings, uint64_t step) {
    const Reading *all = (const Reading *)readings->data;
    for (guint i = 1; i < readings->len; i++) {
        if (all[i].value < all[i - 1].value + step)
            return false;
    }
    return true;
}
