// The kinds that the runtime allocates get the share that the watcher's surveys saw them have, and
// the hits in the nursery get the rest.
#include "events/alloc/epoch.h"

#include <math.h>

// Bytes beyond what the nursery's hits could stand for, by this many standard errors, are not
// theirs.
#define STANDARD_ERRORS 5
#define PSEUDO_OTHER_OBJECTS "[large or pinned objects]"
#define PSEUDO_SMALL_ARRAYS "[small arrays]"

typedef struct {
    const Epoch *epoch;
    Reading first;
    Reading last;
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

static double nursery_share(const Sharing *sharing, const GArray *hits, double sum, double left) {
    double most = sum * (1 + STANDARD_ERRORS / sqrt(hits->len));
    // A nursery is filled at most once between two collections.
    double capacity = (double)sharing->epoch->whole_nursery *
                      (double)(sharing->last.collections - sharing->first.collections + 1);
    return left > MAX(most, capacity) ? MAX(sum, capacity) : left;
}

// Returns how much of `left` the kind has taken.
static double charge_kind(const Sharing *sharing, AllocationKind kind, double left) {
    const Epoch *epoch = sharing->epoch;
    g_autoptr(GArray) hits = g_array_new(false, false, sizeof(Charge));
    double sum = 0;
    for (guint i = 0; i < epoch->hits->len; i++) {
        const Charge *hit = &g_array_index(epoch->hits, Charge, i);
        if (hit->kind == kind) {
            g_array_append_vals(hits, hit, 1);
            sum += hit->bytes;
        }
    }
    g_array_sort(hits, compare_leading_key);
    double share =
        kind != ALLOCATED_INLINE
            ? MIN(sharing->total * percent_of(epoch->mix.bytes[kind], epoch->mix.total) / 100, left)
        : hits->len > 0 ? nursery_share(sharing, hits, sum, left)
                        : 0;
    if (hits->len > 0)
        charge_hits(sharing, hits, sum, share);
    else
        charge_without_stack(
            sharing, kind == ALLOCATED_ARRAY ? PSEUDO_SMALL_ARRAYS : PSEUDO_OTHER_OBJECTS, share);
    return share;
}

// Hits come at random, so those of a short stretch add up to too much or too little. Keeping their
// order, this moves each charge to the time at which the runtime's count passed the sum of those
// before it.
static void follow_the_count(const Sharing *sharing) {
    const Reading *reading = sharing->epoch->readings;
    const Reading *last = reading + sharing->epoch->reading_count - 1;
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

GArray *epoch_share_out(const Epoch *epoch, uint64_t period) {
    Sharing sharing = {epoch, epoch->readings[0], epoch->readings[epoch->reading_count - 1],
                       .charges = g_array_new(false, false, sizeof(Charge))};
    if (sharing.last.bytes <= sharing.first.bytes)
        return sharing.charges;
    sharing.total = (double)(sharing.last.bytes - sharing.first.bytes);
    sharing.largest_charge = MAX(sharing.total * (double)period /
                                     (double)MAX(sharing.last.time - sharing.first.time, period),
                                 BLOCK_BYTES);
    double left = sharing.total;
    for (AllocationKind kind = ALLOCATION_KIND_COUNT; kind-- > 0;)
        left -= charge_kind(&sharing, kind, left);
    charge_without_stack(&sharing, PSEUDO_NOT_SAMPLED, left);
    follow_the_count(&sharing);
    return sharing.charges;
}
