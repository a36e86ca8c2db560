// How long things of one kind took, such as pauses or spans. In nanoseconds.
#pragma once

#include "base/base.h"

// The percentiles of up to so many are lengths that occurred. Those of more are within 0.4%.
#define MAX_EXACT_LENGTHS 4096

// The percentiles are by nearest rank.
typedef struct {
    uint64_t count;
    uint64_t total;
    uint64_t p50;
    uint64_t p99;
    uint64_t max;
} Lengths;

// Gathers them in bounded memory. It starts out as zeroes.
typedef struct {
    Lengths sums;
    GArray *few;
    uint64_t *buckets; // once there are too many for that
} LengthTally;

// `count` is how many it stands for.
void length_tally_add(LengthTally *tally, uint64_t length, uint64_t count);
// Frees what the tally holds.
Lengths length_tally_finish(LengthTally *tally);
