// Between two collections the bytes of each kind are known, and its hits share them. Otherwise only
// the total is. Then each hit in the nursery is charged what it stands for, and the rest has no
// stack.
#include "events/alloc/epoch.h"

#include <math.h>

// Bytes beyond what a kind's hits could stand for, by this many standard errors, are not theirs.
#define STANDARD_ERRORS 4
// The hits in pandoc's nursery stand for only about 85% of its bytes, for a cause that is not
// known. Its shares are the same with a nursery of any size, so such hits may be scaled this much.
#define MOST_NURSERY_SCALE 2
// A kind without hits waits for one until it has the bytes of this many usual samples.
#define MOST_OWED_SAMPLES 100

static const char *const kind_names[ALLOCATION_KIND_COUNT] = {FRAME_NOT_SAMPLED, "[large objects]",
                                                              "[pinned objects]", "[small arrays]"};

typedef struct {
    const Epoch *epoch;
    CounterReading first;
    CounterReading last;
    double total;
    double largest_charge;
    GArray *charges;
} Sharing;

// A rare hit stands for all of its kind between `from` and `to`. As one charge, it would put a lump
// into one moment of the profile, and leave the moments around it short.
static void spread(const Sharing *sharing, Charge charge, uint64_t from, uint64_t to) {
    size_t pieces = (size_t)ceil(charge.bytes / sharing->largest_charge);
    charge.bytes /= (double)MAX(pieces, 1);
    for (size_t i = 0; i < pieces; i++) {
        charge.time = from + (uint64_t)(((double)i + 0.5) * (double)(to - from) / (double)pieces);
        g_array_append_val(sharing->charges, charge);
    }
}

static void charge_without_stack(const Sharing *sharing, const char *name, double bytes) {
    if (bytes >= 1)
        spread(sharing, (Charge){.pseudo_name = name, .bytes = bytes}, sharing->first.time,
               sharing->last.time);
}

// Scales the hits of a kind to `share`. Each reaches halfway to its neighbours.
static void charge_hits(const Sharing *sharing, const GArray *hits, double sum, double share) {
    uint64_t from = sharing->first.time;
    for (guint i = 0; i < hits->len; i++) {
        Charge charge = g_array_index(hits, Charge, i);
        uint64_t to = i + 1 < hits->len
                          ? charge.time / 2 + g_array_index(hits, Charge, i + 1).time / 2
                          : sharing->last.time;
        to = CLAMP(to, from, sharing->last.time);
        charge.bytes *= share / sum;
        if (charge.kind == ALLOCATED_INLINE)
            g_array_append_val(sharing->charges, charge);
        else
            spread(sharing, charge, from, to);
        from = to;
    }
}

static GArray *hits_of_kind(const Epoch *epoch, AllocationKind kind, bool are_far, double *sum,
                            double *error) {
    GArray *hits = g_array_new(false, false, sizeof(Charge));
    double squares = *sum = 0;
    FOR_EACH_ELEMENT (const Charge, hit, epoch->hits) {
        if (hit->kind != kind || hit->is_far != are_far)
            continue;
        g_array_append_vals(hits, hit, 1);
        *sum += hit->bytes;
        squares += hit->error * hit->error;
    }
    *error = sqrt(squares);
    g_array_sort(hits, compare_leading_key);
    return hits;
}

// Hits in a dense burst slow the program so much that they cannot tell how dense it was, and stand
// for too little. So what all the hits leave unexplained is theirs, and not that of the sparse
// ones.
static void raise_dense_hits(GArray *hits, double *sum, double owed) {
    double dense = 0;
    FOR_EACH_ELEMENT (const Charge, hit, hits)
        dense += isinf(hit->error) ? hit->bytes : 0;
    if (dense == 0 || owed < *sum)
        return;
    FOR_EACH_ELEMENT (Charge, hit, hits)
        hit->bytes *= isinf(hit->error) ? 1 + (owed - *sum) / dense : 1;
    *sum = owed;
}

// Gives hits what is owed, if they could stand for that, and takes it off. False if there are none.
static bool charge_what_they_explain(const Sharing *sharing, AllocationKind kind, bool are_far,
                                     double *owed) {
    double sum;
    double error;
    g_autoptr(GArray) hits = hits_of_kind(sharing->epoch, kind, are_far, &sum, &error);
    if (kind != ALLOCATED_INLINE)
        raise_dense_hits(hits, &sum, *owed);
    double most = sum * (kind == ALLOCATED_INLINE && !are_far ? MOST_NURSERY_SCALE : 1);
    double share = *owed <= most + STANDARD_ERRORS * error ? *owed : sum;
    charge_hits(sharing, hits, sum, share);
    *owed -= share;
    return hits->len > 0;
}

// One far hit stands for a whole nursery, so those count only for bytes that the others cannot
// explain.
static void charge_kind(const Sharing *sharing, AllocationKind kind, double *owed) {
    bool has_hits = charge_what_they_explain(sharing, kind, false, owed);
    has_hits |= charge_what_they_explain(sharing, kind, true, owed);
    if (!has_hits)
        return;
    charge_without_stack(sharing, kind_names[kind], *owed);
    *owed = 0;
}

static void give_up_on(const Sharing *sharing, AllocationKind kind, double *owed) {
    if (sharing->epoch->is_last || *owed > MOST_OWED_SAMPLES * sharing->largest_charge) {
        charge_without_stack(sharing, kind_names[kind], *owed);
        *owed = 0;
    }
}

// Hits stand for too much as often as for too little. So that only the bytes which they truly
// missed go without a stack, what is too much in one epoch is kept for the next.
static void charge_uncounted(const Sharing *sharing, Remainder *remainder) {
    double sum;
    g_autoptr(GArray) hits =
        hits_of_kind(sharing->epoch, ALLOCATED_INLINE, false, &sum, &(double){0});
    double share = hits->len > 0 ? MIN(sharing->total, sum + remainder->surplus) : 0;
    remainder->surplus += sum - share;
    charge_hits(sharing, hits, sum, share);
    charge_without_stack(sharing, FRAME_NOT_SAMPLED, sharing->total - share);
}

// Hits come at random, so those of a short stretch add up to too much or too little. Keeping their
// order, this moves each charge to the time at which the runtime's count passed the sum of those
// before it.
static void follow_the_count(const Sharing *sharing) {
    const CounterReading *reading = sharing->epoch->readings;
    const CounterReading *last = reading + sharing->epoch->reading_count - 1;
    double sum = (double)sharing->first.bytes;
    g_array_sort(sharing->charges, compare_leading_key);
    for (guint i = 0; i < sharing->charges->len; i++) {
        Charge *charge = &g_array_index(sharing->charges, Charge, i);
        double middle = sum + charge->bytes / 2;
        sum += charge->bytes;
        while (reading + 1 < last && (double)reading[1].bytes < middle)
            reading++;
        double part = (middle - (double)reading->bytes) /
                      MAX((double)reading[1].bytes - (double)reading->bytes, 1);
        charge->time = reading->time +
                       (uint64_t)(CLAMP(part, 0, 1) * (double)(reading[1].time - reading->time));
    }
}

GArray *epoch_share_out(const Epoch *epoch, uint64_t period, Remainder *remainder) {
    Sharing sharing = {epoch, epoch->readings[0], epoch->readings[epoch->reading_count - 1],
                       .charges = g_array_new(false, false, sizeof(Charge))};
    const CounterReading *first = &sharing.first;
    const CounterReading *last = &sharing.last;
    sharing.total = (double)(last->bytes - MIN(first->bytes, last->bytes));
    double most = sharing.total;
    for (AllocationKind kind = 0; kind < ALLOCATION_KIND_COUNT; kind++)
        most += remainder->owed[kind];
    sharing.largest_charge =
        MAX(most * (double)period / (double)MAX(last->time - first->time, period), BLOCK_BYTES);
    double counted = 0;
    for (AllocationKind kind = 0; kind < ALLOCATION_KIND_COUNT; kind++)
        counted += (double)(last->by_kind[kind] - first->by_kind[kind]);
    bool is_counted = first->is_at_collection && last->is_at_collection && counted > 0;
    for (AllocationKind kind = 0; is_counted && kind < ALLOCATION_KIND_COUNT; kind++) {
        remainder->owed[kind] +=
            sharing.total * (double)(last->by_kind[kind] - first->by_kind[kind]) / counted;
        charge_kind(&sharing, kind, &remainder->owed[kind]);
    }
    if (!is_counted)
        charge_uncounted(&sharing, remainder);
    for (AllocationKind kind = 0; kind < ALLOCATION_KIND_COUNT; kind++)
        give_up_on(&sharing, kind, &remainder->owed[kind]);
    follow_the_count(&sharing);
    return sharing.charges;
}
