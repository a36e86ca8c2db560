// Numbers as people read them. Each result lasts to the end of the expression that it is in.
#pragma once

#include "profile/sample.h"

typedef struct {
    char text[32];
} Amount;

// "1,234,567"
Amount spell_count(uint64_t count);
// "1.25 s", "310 ms", "26.5 h"
Amount spell_time(uint64_t nanoseconds);
// "1.25 GB", in powers of 1000
Amount spell_bytes(uint64_t bytes);
Amount spell_weight(uint64_t weight, WeightUnit unit);
// "12.5%", or "≥12.5%", with spaces in front to fill the columns
Amount spell_share(double percent, bool is_lower_bound, int columns);

// "2025-03-01 14:05:30 CET", in the local time zone, from nanoseconds since 1970
Amount spell_date(uint64_t wall_time);
// "14:05:30.125", likewise
Amount spell_time_of_day(uint64_t wall_time);

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

// Appends, if any stacks are broken, such as " (stack chunk unreadable: 3)".
void append_broken_reasons(GString *line, const SampleCounts *counts);
