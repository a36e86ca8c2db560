// What pprof, Pyroscope and OpenTelemetry call each event's values. Servers choose a profile's
// type by these words, so they are the ones that other profilers use.
#pragma once

#include "profile/sample.h"

typedef struct {
    char weight[64];      // such as "cpu" or "alloc_space"
    const char *unit;     // of the weight and of the period
    const char *period;   // what the period measures; NULL if that is the weight
    bool counts_objects;  // beside the weight goes Sample.count, and not the number of samples
    const char *argument; // what the event's name has after a colon, or NULL
} ProfileType;

// A server makes the weight's name part of a metric's, so for one it has only letters, digits and
// _.
ProfileType profile_type_of(const EventInfo *event, bool is_for_server);

static inline const char *profile_type_period(const ProfileType *type) {
    return type->period ? type->period : type->weight;
}
