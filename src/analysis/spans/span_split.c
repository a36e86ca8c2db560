// Where the time of spans went. Their lengths and the collector's pauses are exact, so the time
// spent collecting is too. Wall samples of each span's thread share out the rest.
#include "analysis/spans/spans.h"

#include "profile/tally.h"

#define COLLECTING "collecting"
// What is left of a label's time if no wall sample fell in it.
#define UNEXPLAINED "not sampled"

typedef struct {
    uint64_t collecting;
    uint64_t sampled;
    GHashTable *weights; // by the name of a part
} Tally;

typedef struct {
    const Spans *spans;
    GHashTable *pauses;  // by process, a GArray of GcPause; empty unless all pauses are known
    GHashTable *tallies; // by label
    GPtrArray *found;
} Split;

static void tally_destroy(void *tally) {
    g_hash_table_unref(((Tally *)tally)->weights);
    g_free(tally);
}

static bool has_every_pause(const Recording *recording) {
    for (guint i = 0; recording->pauses->len == 0 && i < recording->metrics->len; i++) {
        if (recording_gap_length(&g_array_index(recording->metrics, MetricSet, i), EVENT_GC) > 0)
            return false;
    }
    return true;
}

// The thread that a collection waits for is not paused meanwhile.
static uint64_t time_paused(const Split *split, const Span *span, uint64_t from, uint64_t to) {
    const GArray *pauses = g_hash_table_lookup(split->pauses, span->process);
    uint64_t total = 0;
    for (size_t i = pauses ? count_at_or_below(pauses, to) : 0; i-- > 0;) {
        const GcPause *pause = &g_array_index(pauses, GcPause, i);
        if (pause->end <= from)
            break;
        uint64_t start =
            pause->start + (pause->awaited_thread == span->haskell_thread ? pause->waiting : 0);
        total += MAX(MIN(pause->end, to), MAX(start, from)) - MAX(start, from);
    }
    return total;
}

// A waiting thread's stack ends in a frame such as [waiting: MVar] or [runnable].
static Text part_of(const Sample *sample) {
    if (sample->activity != ACTIVITY_WAITING)
        return text_new(sample->activity == ACTIVITY_GC ? COLLECTING : "running");
    const char *leaf = location_innermost(sample->stack[sample->depth - 1])->name;
    return leaf[0] == '[' && strlen(leaf) > 2 ? text_from_bytes(leaf + 1, strlen(leaf) - 2)
                                              : text_new("waiting");
}

static void add_sample(void *context, const Sample *sample) {
    const Split *split = context;
    spans_at(split->spans, sample, split->found);
    FOR_EACH (const Span *, span, split->found) {
        bool is_counted_exactly = g_hash_table_contains(split->pauses, span->process) &&
                                  (sample->activity == ACTIVITY_GC ||
                                   time_paused(split, span, sample->time, sample->time + 1) > 0);
        if (span->extent != SPAN_WHOLE || !span->haskell_thread || is_counted_exactly)
            continue;
        Tally *tally = g_hash_table_lookup(split->tallies, span->label);
        g_auto(Text) part = part_of(sample);
        tally_add(tally->weights, part, sample->weight);
        tally->sampled += sample->weight;
    }
}

static int compare_parts(const void *left, const void *right) {
    const SpanPart *a = left;
    const SpanPart *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : strcmp(a->name, b->name);
}

static void add_part(SpanLabel *label, const char *name, uint64_t time) {
    if (time > 0)
        g_array_append_vals(label->parts, &(SpanPart){text_new(name), time}, 1);
}

static void set_parts(SpanLabel *label, const Tally *tally) {
    uint64_t time_left = label->lengths.total - MIN(tally->collecting, label->lengths.total);
    uint64_t weight_left = tally->sampled;
    g_array_set_size(label->parts, 0);
    add_part(label, COLLECTING, label->lengths.total - time_left);
    // In order of name, so that the rounding is the same in every run.
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(tally->weights), (GCompareFunc)strcmp);
    for (const GList *at = names; at && weight_left > 0; at = at->next) {
        const char *name = at->data;
        uint64_t weight = GPOINTER_TO_SIZE(g_hash_table_lookup(tally->weights, name));
        uint64_t time = (uint64_t)((unsigned __int128)time_left * weight / weight_left);
        add_part(label, name, time);
        time_left -= time;
        weight_left -= weight;
    }
    add_part(label, UNEXPLAINED, time_left);
    g_array_sort(label->parts, compare_parts);
}

void spans_split(Spans *spans, Recording *recording) {
    g_autoptr(GHashTable) pauses = groups_create();
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, tally_destroy);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    Split split = {spans, pauses, tallies, found};
    if (spans->labels->len > 0 && has_every_pause(recording)) {
        const GArray *all = recording_pauses(recording);
        FOR_EACH_ELEMENT (const GcPause, pause, all)
            g_array_append_vals(groups_at(pauses, pause->process, sizeof *pause), pause, 1);
    }
    uint32_t wall = profile_info_find(&recording->info, EVENT_WALL);
    bool has_wall = wall < recording->info.event_count;
    if (spans->labels->len == 0 || (!has_wall && g_hash_table_size(pauses) == 0))
        return;
    FOR_EACH (const SpanLabel *, label, spans->labels) {
        Tally tally = {.weights = tally_create()};
        g_hash_table_insert(tallies, (void *)label->label, g_memdup2(&tally, sizeof tally));
    }
    FOR_EACH_ELEMENT (const Span, span, spans->spans) {
        Tally *tally = g_hash_table_lookup(tallies, span->label);
        if (span->extent == SPAN_WHOLE)
            tally->collecting += time_paused(&split, span, span->start, span->end);
    }
    if (has_wall)
        recording_replay(recording, wall, &(Sink){&split, add_sample});
    FOR_EACH (SpanLabel *, label, spans->labels)
        set_parts(label, g_hash_table_lookup(tallies, label->label));
}
