// A time in a recording as the user gives it: from its start, from its end, or by the clock.
#pragma once

#include "cli/options.h"
#include "eventlog/recording.h"

typedef enum {
    MOMENT_NOT_GIVEN,
    MOMENT_AFTER_START, // 90s
    MOMENT_BEFORE_END,  // -5m
    MOMENT_TIME_OF_DAY, // 14:05
    MOMENT_DATE,        // 2025-03-01 14:05
    MOMENT_PEAK,        // only for a census
} MomentKind;

typedef struct {
    MomentKind kind;
    uint64_t offset; // for the first two kinds
    const char *text;
    const char *option; // its long name, for messages
} Moment;

OptionParser parse_moment;
// Also takes "peak", which moment_resolve does not.
OptionParser parse_census_moment;

// Gives the time since the recording began, which is 0 for a moment before that or not given.
bool moment_resolve(const Moment *moment, const Recording *recording, uint64_t *out,
                    GError **error);
// The same for both ends of a range, as a Selection has them. Fails if a clock time puts the whole
// range outside the recording.
bool moment_resolve_range(const Moment *from, const Moment *to, const Recording *recording,
                          uint64_t *from_out, uint64_t *to_out, GError **error);
