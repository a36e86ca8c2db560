#include "analysis/query/trend.h"

#include "base/clock.h"
#include "profile/sample.h"

#define PARTS TREND_READINGS
#define SMALLEST_RISE_PERCENT 10

GArray *readings_create(void) {
    return g_array_new(false, false, sizeof(Reading));
}

void readings_add(GArray *readings, uint64_t time, uint64_t value) {
    g_array_append_vals(readings, (&(Reading){time, value}), 1);
}

typedef struct {
    uint64_t least;
    uint64_t most;
} Range;

static Range range_of(const Reading *readings, size_t from, size_t to) {
    Range range = {UINT64_MAX, 0};
    for (size_t i = from; i < to; i++)
        range = (Range){MIN(range.least, readings[i].value), MAX(range.most, readings[i].value)};
    return range;
}

// A reading may catch data that is about to be dropped, but a leak raises the floor. So the
// readings are cut into four parts, and the least value of each must be above that of the one
// before, by a fair share of the whole rise. Gives the first and the last floor.
static bool floor_rises(const Reading *readings, size_t count, Range *out) {
    Range parts[PARTS];
    for (size_t part = 0; part < PARTS; part++)
        parts[part] = range_of(readings, part * count / PARTS, (part + 1) * count / PARTS);
    Range last = parts[PARTS - 1];
    *out = (Range){MIN(parts[0].least, last.least), last.least};
    uint64_t rise = out->most - out->least;
    // An even rise has a third in each step. One that levels off shows it in the last, or after it.
    for (size_t part = 1; part < PARTS; part++) {
        if (parts[part].least <= parts[part - 1].least + rise / (part + 1 < PARTS ? 16 : 8))
            return false;
    }
    return percent_of(rise, last.least) >= SMALLEST_RISE_PERCENT &&
           (count < (size_t)3 * PARTS || last.most - last.least > rise / 16);
}

// Growth may start at any time, so ever shorter ends of the readings are tried. A short one could
// be the last tooth of a saw, unless it has left all that came before well behind. Returns `count`
// if there is none.
static size_t find_start(const Reading *all, size_t count) {
    uint64_t middle = all->time + (all[count - 1].time - all->time) / 2;
    for (size_t from = 0; from + PARTS <= count; from += MAX((count - from) / 8, 1)) {
        Range floors;
        if (!floor_rises(all + from, count - from, &floors) ||
            (all[from].time > middle && floors.most / 3 * 2 < range_of(all, 0, from).most))
            continue;
        size_t start = count - 1;
        while (all[start].value > floors.least + (floors.most - floors.least) / 200)
            start--;
        return start;
    }
    return count;
}

static double slope_of(const Reading *readings, size_t count) {
    double mean_time = 0;
    for (size_t i = 0; i < count; i++)
        mean_time += seconds_of(readings[i].time) / (double)count;
    double spread = 0;
    double joint = 0;
    for (size_t i = 0; i < count; i++) {
        double time = seconds_of(readings[i].time) - mean_time;
        spread += time * time;
        joint += time * ((double)readings[i].value - (double)readings->value);
    }
    return spread > 0 ? joint / spread : 0;
}

Growth growth_of(const GArray *readings) {
    const Reading *all = (const Reading *)readings->data;
    size_t count = readings->len;
    if (count == 0)
        return (Growth){0};
    size_t found = find_start(all, count);
    size_t start = found < count ? found : 0;
    double slope = slope_of(all + start, count - start);
    return (Growth){all->value, all[start], all[count - 1], slope, found < count && slope > 0};
}

bool readings_always_rise(const GArray *readings, uint64_t step) {
    const Reading *all = (const Reading *)readings->data;
    for (guint i = 1; i < readings->len; i++) {
        if (all[i].value < all[i - 1].value + step)
            return false;
    }
    return true;
}
