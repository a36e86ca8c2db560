// The buckets split each power of two evenly, so that each is at most 1/128 of its lengths wide.
#include "analysis/query/lengths.h"

#include "base/containers.h"

#define STEP_BITS 7
#define BUCKET_COUNT ((64 - STEP_BITS + 1) << STEP_BITS)

typedef struct {
    uint64_t length;
    uint64_t count;
} Seen;

static size_t bucket_of(uint64_t length) {
    size_t shift = MAX(g_bit_storage(length), STEP_BITS + 1) - (STEP_BITS + 1);
    return (shift << STEP_BITS) + (length >> shift);
}

static uint64_t middle_of(size_t bucket) {
    size_t shift = MAX(bucket >> STEP_BITS, 1) - 1;
    return ((bucket - (shift << STEP_BITS)) << shift) + (UINT64_C(1) << shift) / 2;
}

void length_tally_add(LengthTally *tally, uint64_t length, uint64_t count) {
    tally->sums.count += count;
    tally->sums.total += length * count;
    tally->sums.max = MAX(tally->sums.max, length);
    if (tally->buckets) {
        tally->buckets[bucket_of(length)] += count;
        return;
    }
    tally->few = tally->few ? tally->few : ARRAY_OF(Seen, NULL);
    if (g_array_append_vals(tally->few, (&(Seen){length, count}), 1)->len <= MAX_EXACT_LENGTHS)
        return;
    tally->buckets = g_new0(uint64_t, BUCKET_COUNT);
    FOR_EACH_ELEMENT (const Seen, seen, tally->few)
        tally->buckets[bucket_of(seen->length)] += seen->count;
    g_array_set_size(tally->few, 0);
}

static uint64_t percentile(const GArray *sorted, const Lengths *sums, uint64_t percent) {
    uint64_t reached = 0;
    FOR_EACH_ELEMENT (const Seen, seen, sorted) {
        reached += seen->count;
        if (100 * reached >= percent * sums->count)
            return MIN(seen->length, sums->max);
    }
    return sums->max;
}

Lengths length_tally_finish(LengthTally *tally) {
    g_autoptr(GArray) seen = g_steal_pointer(&tally->few);
    g_autofree uint64_t *buckets = g_steal_pointer(&tally->buckets);
    Lengths lengths = tally->sums;
    if (!seen)
        return lengths;
    for (size_t i = 0; buckets && i < BUCKET_COUNT; i++)
        g_array_append_vals(seen, (&(Seen){middle_of(i), buckets[i]}), buckets[i] > 0);
    g_array_sort(seen, compare_leading_key);
    lengths.p50 = percentile(seen, &lengths, 50);
    lengths.p99 = percentile(seen, &lengths, 99);
    return lengths;
}
