// How long things of one kind took, such as pauses or spans. In nanoseconds.
#pragma once

#include "base/base.h"

typedef struct {
    uint64_t count;
    uint64_t total;
    uint64_t p50;
    uint64_t p99;
    uint64_t max;
} Lengths;

// From an array of uint64_t, which it sorts. By nearest rank, so each is a length that occurred.
void lengths_set_percentiles(Lengths *lengths, GArray *seen);
