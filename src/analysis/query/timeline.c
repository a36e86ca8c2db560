#include "analysis/query/timeline.h"

typedef struct {
    Timeline *timeline;
    const Selector *selector;
    GHashTable *cells; // each lane's, by process and capability
} Builder;

static void lane_clear(void *lane) {
    g_free(((TimelineLane *)lane)->cells);
}

// NULL if there are too many lanes.
static TimelineCell *cells_of(Builder *builder, const Sample *sample) {
    Timeline *timeline = builder->timeline;
    void *key = as_key((uint64_t)sample->process->id << 32 | sample->capability);
    if (!g_hash_table_contains(builder->cells, key) && timeline->lanes->len < MAX_TIMELINE_LANES) {
        TimelineLane lane = {sample->process, sample->capability,
                             g_new0(TimelineCell, timeline->step_count)};
        g_array_append_val(timeline->lanes, lane);
        g_hash_table_insert(builder->cells, key, lane.cells);
    }
    return g_hash_table_lookup(builder->cells, key);
}

// A sample stands for the time just before it, which may reach into earlier steps.
static void add_sample(void *context, const Sample *sample) {
    Builder *builder = context;
    const Timeline *timeline = builder->timeline;
    if (sample->capability == NO_CAPABILITY || sample->activity == ACTIVITY_WAITING ||
        sample->time <= timeline->start ||
        !selector_holds(builder->selector, sample->time, sample->process))
        return;
    TimelineCell *cells = cells_of(builder, sample);
    uint64_t end = sample->time - timeline->start;
    for (uint64_t time = end - MIN(sample->weight, end); cells && time < end;) {
        size_t step = time / timeline->step;
        if (step >= timeline->step_count)
            break;
        uint64_t length = MIN(end - time, timeline->step - time % timeline->step);
        cells[step].by_activity[sample->activity] += length;
        time += length;
    }
}

static int compare_lanes(const void *left, const void *right) {
    const TimelineLane *a = left;
    const TimelineLane *b = right;
    return a->process != b->process ? COMPARE(a->process->id, b->process->id)
                                    : COMPARE(a->capability, b->capability);
}

Timeline *timeline_create(const Source *source, size_t most_steps) {
    Recording *recording = source->recording;
    Interval extent = source_extent(source);
    uint64_t length = MAX(extent.end - extent.start, 1);
    uint64_t step = (length - 1) / MAX(most_steps, 1) + 1;
    Timeline *timeline = g_new(Timeline, 1);
    *timeline =
        (Timeline){extent.start, step, (length - 1) / step + 1, ARRAY_OF(TimelineLane, lane_clear),
                   g_array_new(false, false, sizeof(GcPause))};

    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    uint32_t event = profile_info_timeline_event(&recording->info);
    if (event < recording->info.event_count)
        recording_replay(recording, event,
                         &(Sink){&(Builder){timeline, source->selector, cells}, add_sample});
    g_array_sort(timeline->lanes, compare_lanes);

    const GArray *pauses = recording_pauses(recording);
    FOR_EACH_ELEMENT (const GcPause, pause, pauses) {
        if (selector_holds(source->selector, pause->start, pause->process))
            g_array_append_vals(timeline->pauses, pause, 1);
    }

    return timeline;
}

void timeline_destroy(Timeline *timeline) {
    if (!timeline)
        return;
    g_array_unref(timeline->lanes);
    g_array_unref(timeline->pauses);
    g_free(timeline);
}
