// Somewhere that the agent sends samples. Each kind starts its own structure with this one.
#pragma once

#include "profile/sample.h"

typedef struct Destination Destination;

// Times are since the collector began. None of these may block for long.
struct Destination {
    Sink sink;
    // An interval ends, and unless it `is_last` the next begins.
    void (*end_interval)(Destination *destination, uint64_t time, const Losses *lost, bool is_last);
    // Whether it has use for samples now. NULL for always.
    bool (*wants_samples)(const Destination *destination);
    // After the last interval: whether it is still sending. NULL for never.
    bool (*is_busy)(Destination *destination);
    // Whether it had something to deliver, and none of that arrived. NULL for never.
    bool (*has_failed)(Destination *destination);
    // Gives a notice of what it sent and dropped.
    void (*destroy)(Destination *destination);
};
