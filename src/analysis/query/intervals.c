#include "analysis/query/intervals.h"

#include "base/clock.h"
#include "profile/tally.h"

#define USUAL_COUNT 20
#define MOST_COUNT 10000

static void interval_clear(void *interval) {
    g_hash_table_unref(((IntervalSummary *)interval)->functions);
}

static void add_interval(GArray *intervals, Interval time, Interval extent) {
    time = (Interval){MAX(time.start, extent.start), MIN(time.end, extent.end)};
    if (time.start < time.end)
        g_array_append_vals(intervals, (&(IntervalSummary){time, .functions = tally_create()}), 1);
}

// The shortest of the lengths that people think in with which `most` intervals cover `whole`.
static uint64_t round_length(uint64_t whole, size_t most) {
    static const uint64_t milliseconds[] = {100,   200,   500,    1000,   2000,   5000,    10000,
                                            30000, 60000, 120000, 300000, 600000, 1800000, 3600000};
    uint64_t length = 0;
    for (size_t i = 0; length <= whole / most && length < UINT64_MAX / 2; i++)
        length = i < G_N_ELEMENTS(milliseconds) ? milliseconds[i] * MILLISECOND : 2 * length;
    return length;
}

static void cut(GArray *intervals, const Source *source, size_t most) {
    Interval extent = source_extent(source);
    const GArray *parts = source->recording->parts;
    FOR_EACH_ELEMENT (const RecordingPart, part, parts)
        add_interval(intervals, (Interval){part->start, part->end}, extent);
    if (parts->len > 1 && (most == 0 || intervals->len <= most))
        return;
    g_array_set_size(intervals, 0);
    uint64_t length =
        round_length(extent.end - extent.start, most ? MIN(most, MOST_COUNT) : USUAL_COUNT);
    for (uint64_t start = extent.start; start < extent.end;
         start += MIN(length, extent.end - start))
        add_interval(intervals, (Interval){start, start + MIN(length, extent.end - start)}, extent);
}

static IntervalSummary *interval_at(const GArray *intervals, uint64_t time) {
    return &g_array_index(intervals, IntervalSummary,
                          MAX(count_at_or_below(intervals, time), 1) - 1);
}

static void take(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    const Source *source = context;
    IntervalSummary *interval = interval_at(source->stretches, sample->time);
    interval->may_be_short |=
        sample->status == STACK_TRUNCATED && source_traits(source)->has_retainers;
    interval->weight += sample->weight;
    interval->gc_weight += sample->activity == ACTIVITY_GC ? sample->weight : 0;
    tally_add(interval->functions, stack->frames[stack->depth - 1].frame->name, sample->weight);
}

// Each interval gets its own figures, led by each process's last ones from before it.
static void add_figures(GArray *intervals, const Source *source) {
    const GArray *all = source->recording->figures;
    g_autoptr(GHashTable) previous = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) own = groups_create();
    FOR_EACH_ELEMENT (RuntimeFigures, now, all) {
        const RuntimeFigures *before = g_hash_table_lookup(previous, now->process);
        g_hash_table_insert(previous, (void *)now->process, now);
        if (!before)
            continue;
        IntervalSummary *interval = interval_at(intervals, before->time / 2 + now->time / 2);
        g_array_append_vals(groups_at(own, interval, sizeof *now),
                            (RuntimeFigures[]){*before, *now}, 2);
    }
    FOR_EACH_ENTRY (interval, figures, own)
        ((IntervalSummary *)interval)->runtime = runtime_totals_sum(figures, source->selector);
}

GArray *intervals_of(const Source *source, size_t most) {
    GArray *intervals = ARRAY_OF(IntervalSummary, interval_clear);
    cut(intervals, source, most);
    g_array_sort(intervals, compare_leading_key);
    if (intervals->len > 0) {
        Source divided = *source;
        divided.has_census_time = false;
        divided.stretches = intervals;
        source_replay_charged(&divided, (StackConsumer){&divided, take});
        add_figures(intervals, source);
    }
    return intervals;
}
