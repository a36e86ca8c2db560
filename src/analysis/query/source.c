#include "analysis/query/source.h"

#include "profile/charge.h"

void source_clear(Source *source) {
    g_clear_pointer(&source->selector, selector_destroy);
    g_clear_pointer(&source->programs, g_ptr_array_unref);
    g_clear_pointer(&source->recording, recording_destroy);
}

bool source_choose_event(Source *source, const char *name, GError **error) {
    const ProfileInfo *info = &source->recording->info;
    source->event = name ? profile_info_find(info, name) : 0;
    if (source->event < info->event_count)
        return true;
    g_autofree char *prefix = g_strconcat(name, ":", NULL);
    g_autofree char *known = profile_info_event_list(info, ", ");
    size_t matches = 0;
    for (uint32_t i = 0; i < info->event_count; i++) {
        const char *recorded = or_empty(info->events[i].name);
        if (g_str_has_prefix(recorded, prefix) || g_ascii_strcasecmp(recorded, name) == 0) {
            source->event = i;
            matches++;
        }
    }
    if (matches > 1)
        return fail(error, "%s has several events '%s'; choose one of %s",
                    event_reader_name(source->recording->events), name, known);
    return matches == 1 ||
           fail(error, "%s has no event '%s'; choose one of %s, or record again with another -e",
                event_reader_name(source->recording->events), name, known);
}

Source source_with_event(const Source *source, uint32_t event) {
    Source view = *source;
    view.event = event;
    return view;
}

bool source_find_event(const Source *source, const char *name, Source *view) {
    const ProfileInfo *info = &source->recording->info;
    uint32_t event = profile_info_find(info, name);
    if (event < info->event_count)
        *view = source_with_event(source, event);
    return event < info->event_count;
}

void source_replay_all(const Source *source, StackConsumer consumer) {
    Sink sink = selector_sink(source->selector, consumer);
    recording_replay(source->recording, source->event, &sink);
}

typedef struct {
    const Source *source;
    GHashTable *chosen; // by process and stretch
    GHashTable *ended;  // a set of the processes that are left out
    Sink selected;      // empty in the first pass, which only chooses
} CensusFilter;

static void filter_census(void *context, const Sample *sample) {
    const CensusFilter *filter = context;
    const Source *source = filter->source;
    uint64_t stretch = source->stretches ? count_at_or_below(source->stretches, sample->time) : 0;
    if (selector_holds_time(source->selector, sample->time) &&
        !g_hash_table_contains(filter->ended, sample->process) &&
        census_offer(filter->chosen, (uint64_t)sample->process->id << 32 | stretch, sample->time,
                     source_wanted_census(source)) == CENSUS_STANDS &&
        filter->selected.sample)
        filter->selected.sample(filter->selected.context, sample);
}

// A process that had ended by the time of the others' census holds nothing any more.
static void leave_out_ended(const Source *source, GHashTable *chosen, GHashTable *ended) {
    g_autoptr(GHashTable) nearest = g_hash_table_new(NULL, NULL);
    uint64_t moment = 0;
    FOR_EACH_VALUE (const SampledProcess *, process, source->recording->processes) {
        uint64_t time;
        if (selector_holds_process(source->selector, process) &&
            census_of_slot(chosen, (uint64_t)process->id << 32, &time) &&
            census_offer(nearest, 0, time, source_wanted_census(source)) == CENSUS_REPLACES)
            moment = time;
    }
    g_autoptr(GArray) exits = source_metrics(source, TOPIC_EXIT);
    FOR_EACH_ELEMENT (const MetricSet, exit, exits) {
        uint64_t own;
        if (exit->process && exit->time < moment &&
            census_of_slot(chosen, (uint64_t)exit->process->id << 32, &own) && own < moment)
            g_hash_table_add(ended, (void *)exit->process);
    }
}

void source_replay(const Source *source, StackConsumer consumer) {
    if (!source_traits(source)->is_snapshot) {
        source_replay_all(source, consumer);
        return;
    }
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
    CensusFilter filter = {source, chosen, ended};
    recording_replay(source->recording, source->event, &(Sink){&filter, filter_census});
    if (!source->stretches)
        leave_out_ended(source, chosen, ended);
    filter.selected = selector_sink(source->selector, consumer);
    recording_replay(source->recording, source->event, &(Sink){&filter, filter_census});
}

typedef struct {
    const SampledProcess *process;
    CensusSize current;
    CensusSize largest;
} PeakSearch;

// The samples of one census come together.
static void add_to_census(void *context, const Sample *sample, const ShownStack *stack,
                          size_t root_count) {
    PeakSearch *search = context;
    if (sample->process != search->process || sample->time != search->current.time)
        search->current = (CensusSize){sample->time};
    search->process = sample->process;
    search->current.weight += sample->weight;
    if (search->current.weight > search->largest.weight)
        search->largest = search->current;
}

CensusSize source_largest_census(const Source *source) {
    PeakSearch search = {0};
    source_replay_all(source, (StackConsumer){&search, add_to_census});
    return search.largest;
}

typedef struct {
    StackConsumer consumer;
    ShownStack stack;
} Charging;

static void charge(void *context, const Sample *sample, const ShownStack *stack,
                   size_t root_count) {
    Charging *charging = context;
    if (is_left_out_of_tables(sample))
        return;
    charge_stack(stack, &charging->stack);
    charging->consumer.take(charging->consumer.context, sample, &charging->stack, root_count);
}

void source_replay_charged(const Source *source, StackConsumer consumer) {
    Charging charging = {consumer};
    source_replay(source, selector_selection(source->selector)->raw
                              ? consumer
                              : (StackConsumer){&charging, charge});
    shown_stack_clear(&charging.stack);
}

static void add_to_tree(void *tree, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    call_tree_add(tree, stack->frames, stack->depth, sample->weight);
}

static CallTree *fill_tree(const Source *source, CallTree *tree) {
    source_replay(source, (StackConsumer){tree, add_to_tree});
    call_tree_finish(tree, BY_NAME);
    return tree;
}

CallTree *source_tree(const Source *source, MergeRule rule) {
    return fill_tree(source, call_tree_create(rule));
}

CallTree *source_tree_bounded(const Source *source, MergeRule rule) {
    return fill_tree(source, call_tree_create_bounded(rule));
}

uint64_t source_duration(const Source *source) {
    return selector_duration(source->selector, source->recording->duration);
}

Interval source_extent(const Source *source) {
    return selector_extent(source->selector, source->recording->duration);
}

uint64_t source_date(const Source *source) {
    uint64_t start = source->recording->info.wall_start;
    return start ? start + source_extent(source).start : 0;
}

static void add_to_counts(void *counts, const Sample *sample, const ShownStack *stack,
                          size_t root_count) {
    sample_counts_add(counts, sample);
}

SampleCounts source_counts(const Source *source) {
    SampleCounts counts = {0};
    source_replay(source, (StackConsumer){&counts, add_to_counts});
    return counts;
}

GArray *source_metrics(const Source *source, const char *topic) {
    GArray *sets = ARRAY_OF(MetricSet, NULL);
    FOR_EACH_ELEMENT (const MetricSet, set, source->recording->metrics) {
        if (strcmp(set->topic, topic) == 0 &&
            selector_holds(source->selector, set->time, set->process))
            g_array_append_vals(sets, set, 1);
    }
    return sets;
}

const MetricSet *source_latest_metrics(const Source *source, const char *topic) {
    uint64_t end = selector_extent(source->selector, UINT64_MAX).end;
    const MetricSet *latest = NULL;
    FOR_EACH_ELEMENT (const MetricSet, set, source->recording->metrics) {
        if (set->time > end || strcmp(set->topic, topic) != 0 ||
            !selector_holds_process(source->selector, set->process))
            continue;
        if (latest && latest->process != set->process)
            return NULL;
        latest = set;
    }
    return latest;
}

// Recordings of format 1 do not give the interval between samples, and all their events are
// sampled.
uint64_t source_grain(const Source *source) {
    const EventInfo *event = source_event(source);
    return event->interval || event->period > 1 ? event->period : 0;
}

uint64_t source_lost(const Source *source) {
    const GArray *history = source->recording->loss_history;
    uint64_t earlier = 0;
    uint64_t selected = 0;
    FOR_EACH_ELEMENT (const LossesSoFar, entry, history) {
        uint64_t now = MAX(entry->lost.by_event[source->event], earlier);
        selected += selector_holds_time(source->selector, entry->time) ? now - earlier : 0;
        earlier = now;
    }
    return selected;
}

// Nothing says which thread, process or stack a lost sample had. Samples of bytes are scaled to the
// runtime's own count, which makes up for their losses.
uint64_t source_lost_weight(const Source *source) {
    const EventInfo *event = source_event(source);
    if (event->unit == UNIT_BYTES || selector_picks_stacks(source->selector) ||
        selector_selection(source->selector)->processes)
        return 0;
    return source_lost(source) * (event_traits(event)->counts_every_hit ? 1 : event->period);
}

uint64_t source_shortfall(const Source *source) {
    const Recording *recording = source->recording;
    return check_shortfall(&recording->checks.by_event[source->event], source_event(source),
                           recording->lost.by_event[source->event]);
}

uint64_t source_missing_weight(const Source *source) {
    const Recording *recording = source->recording;
    if (selector_picks_stacks(source->selector) ||
        selector_selection(source->selector)->processes ||
        source_duration(source) != recording->duration)
        return 0;
    return source_shortfall(source);
}

char *source_check_note(const Source *source) {
    const Recording *recording = source->recording;
    return check_describe(&recording->checks.by_event[source->event], source_event(source),
                          recording->lost.by_event[source->event]);
}

static uint64_t add_row(CallTree *tree, const char *name, uint64_t weight) {
    g_autoptr(Location) row = location_create_pseudo(0, name);
    if (weight > 0)
        call_tree_add(tree, &(ShownFrame){row->frames}, 1, weight);
    return weight;
}

uint64_t source_add_lost(const Source *source, CallTree *tree) {
    return add_row(tree, LOST_FRAME, source_lost_weight(source)) +
           add_row(tree, FRAME_NOT_SAMPLED, source_missing_weight(source));
}
