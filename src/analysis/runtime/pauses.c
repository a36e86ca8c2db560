#include "analysis/runtime/pauses.h"

#include "analysis/query/probe_gaps.h"
#include "eventlog/pause_samples.h"
#include "profile/amounts.h"
#include "profile/fold.h"
#include "profile/probe_frames.h"

#define SMALLEST_CULPRIT_PERCENT 10

// The latest wait of a process, until the collection after it comes.
typedef struct {
    uint64_t end;
    uint64_t length;
} OpenWait;

typedef struct {
    const Selector *selector; // NULL for all
    PauseSummary *summary;
    LengthTally lengths[MAX_GENERATIONS + 1]; // the last is of all
    GHashTable *waits;                        // OpenWait by process
} Tally;

static void add_to(Lengths *figures, LengthTally *lengths, uint64_t length, uint64_t count) {
    figures->count += count;
    figures->total += length;
    if (count == 1)
        length_tally_add(lengths, length, 1);
}

// `length` is of all `count` of them together.
static void add_pause(Tally *tally, uint32_t generation, uint64_t length, uint64_t count) {
    add_to(&tally->summary->all, &tally->lengths[MAX_GENERATIONS], length, count);
    if (generation < MAX_GENERATIONS)
        add_to(&tally->summary->by_generation[generation], &tally->lengths[generation], length,
               count);
}

static void culprit_clear(void *pointer) {
    PauseCulprit *culprit = pointer;
    text_unref(culprit->function);
    text_unref(culprit->call);
    text_unref(culprit->label);
}

static PauseCulprit *culprit_of(GArray *culprits, const Sample *sample) {
    g_auto(ShownStack) stack = {0};
    fold_sample(sample, &(FoldRules){0}, &stack);
    PauseCulprit found = {0};
    for (size_t i = 0; i < stack.depth; i++) {
        const Frame *frame = stack.frames[i].frame;
        if (frame->kind == FRAME_HASKELL && !frame->is_inferred)
            found = (PauseCulprit){frame->name};
        else if (frame->kind == FRAME_FOREIGN && !found.call)
            found.call = frame->name;
    }
    if (!found.function && !found.call)
        return NULL;
    FOR_EACH_ELEMENT (PauseCulprit, known, culprits) {
        if (known->function == found.function && known->call == found.call)
            return known;
    }
    found = (PauseCulprit){text_ref(found.function), text_ref(found.call)};
    g_array_append_val(culprits, found);
    return &g_array_index(culprits, PauseCulprit, culprits->len - 1);
}

// A long wait comes in parts, each of which starts where the one before ended.
static void add_wait(Tally *tally, const Sample *sample, OpenWait *wait) {
    PauseSummary *summary = tally->summary;
    summary->waiting += sample->weight;
    if (sample->count > 1)
        summary->all.total += sample->weight;
    else
        *wait = (OpenWait){sample->time + sample->weight, wait->length + sample->weight};
    summary->longest_wait = MAX(summary->longest_wait, wait->length);
    PauseCulprit *culprit = culprit_of(summary->culprits, sample);
    if (!culprit)
        return;
    culprit->waiting += sample->weight;
    if (wait->length > culprit->longest) {
        culprit->longest = wait->length;
        culprit->thread = sample->haskell_thread;
        text_replace(&culprit->label, text_ref(sample->label));
    }
}

static void close_wait(Tally *tally, OpenWait *wait) {
    if (wait->length > 0)
        add_pause(tally, UNKNOWN_GENERATION, wait->length, 1);
    *wait = (OpenWait){0};
}

static void add_sample(void *context, const Sample *sample) {
    Tally *tally = context;
    if (!selector_holds(tally->selector, sample->time, sample->process))
        return;
    OpenWait *wait = table_slot(tally->waits, sample->process, sizeof *wait);
    if (sample->count <= 1 && sample->time > wait->end)
        close_wait(tally, wait);
    GcPause pause;
    pause_of_sample(sample, &pause);
    if (sample->activity == ACTIVITY_WAITING) {
        add_wait(tally, sample, wait);
    } else if (sample->count > 1) {
        add_pause(tally, pause.generation, sample->weight, sample->count);
    } else {
        add_pause(tally, pause.generation, wait->length + sample->weight, 1);
        *wait = (OpenWait){0};
    }
}

static void add_logged_pauses(Tally *tally, const GArray *pauses) {
    FOR_EACH_ELEMENT (const GcPause, pause, pauses) {
        if (!selector_holds(tally->selector, pause->start, pause->process))
            continue;
        add_pause(tally, pause->generation, pause->end - pause->start, 1);
        tally->summary->waiting += pause->waiting;
        tally->summary->longest_wait = MAX(tally->summary->longest_wait, pause->waiting);
    }
}

static int compare_culprits(const void *a, const void *b) {
    return COMPARE(((const PauseCulprit *)b)->waiting, ((const PauseCulprit *)a)->waiting);
}

bool pauses_summarise(const Source *source, PauseSummary *out) {
    Recording *recording = source->recording;
    *out = (PauseSummary){.culprits = ARRAY_OF(PauseCulprit, culprit_clear)};
    g_autoptr(GHashTable) waits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Tally tally = {source->selector, out, .waits = waits};
    uint32_t event = profile_info_find(&recording->info, EVENT_GC);
    bool has_event = event < recording->info.event_count;
    if (has_event)
        recording_replay(recording, event, &(Sink){&tally, add_sample});
    else
        add_logged_pauses(&tally, recording->pauses);
    FOR_EACH_VALUE (OpenWait *, wait, waits) {
        out->ends_waiting |= wait->length > 0;
        close_wait(&tally, wait);
    }
    for (size_t i = 0; i <= MAX_GENERATIONS; i++) {
        Lengths *figures = i < MAX_GENERATIONS ? &out->by_generation[i] : &out->all;
        Lengths timed = length_tally_finish(&tally.lengths[i]);
        *figures = (Lengths){figures->count, figures->total, timed.p50, timed.p99, timed.max};
    }
    Throttling throttling = throttling_of(source);
    out->is_throttled = throttling_explains(&throttling, out->longest_wait);
    for (guint i = out->culprits->len; i-- > 0;) {
        if (throttling_explains(&throttling, g_array_index(out->culprits, PauseCulprit, i).longest))
            g_array_remove_index(out->culprits, i);
    }
    g_array_sort(out->culprits, compare_culprits);
    return has_event || recording->pauses->len > 0;
}

void pause_summary_clear(PauseSummary *summary) {
    g_clear_pointer(&summary->culprits, g_array_unref);
}

// Without -e gc, the runtime is looked at a few dozen times a second, and each look that finds a
// collection waiting stands for the time since the look before.
uint64_t pauses_longest_sampled_wait(const Source *source) {
    g_autoptr(GArray) sets = source_metrics(source, TOPIC_STALLS);
    const MetricSet *previous = NULL;
    uint64_t longest = 0;
    uint64_t current = 0;
    FOR_EACH_ELEMENT (const MetricSet, set, sets) {
        uint64_t waiting = metric_set_value(set, METRIC_WAITING);
        bool goes_on =
            previous && previous->process == set->process &&
            set->time <= previous->time + waiting + MILLISECOND &&
            metric_set_value(set, METRIC_THREAD) == metric_set_value(previous, METRIC_THREAD);
        // The first look says nothing of how long the wait had lasted.
        current = goes_on ? current + waiting : 0;
        longest = MAX(longest, current);
        previous = set;
    }
    return longest;
}

uint64_t pauses_stalled_time(const Source *source, uint64_t *thread) {
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    uint64_t total = 0;
    uint64_t most = 0;
    g_autoptr(GArray) sets = source_metrics(source, TOPIC_STALLS);
    FOR_EACH_ELEMENT (const MetricSet, set, sets) {
        void *key = as_key(metric_set_value(set, METRIC_THREAD));
        uint64_t waiting = metric_set_value(set, METRIC_WAITING);
        uint64_t so_far = GPOINTER_TO_SIZE(g_hash_table_lookup(by_thread, key)) + waiting;
        g_hash_table_insert(by_thread, key, as_key(so_far));
        total += waiting;
        if (thread && so_far > most)
            *thread = GPOINTER_TO_SIZE(key);
        most = MAX(most, so_far);
    }
    g_auto(PauseSummary) summary = {0};
    if (pauses_summarise(source, &summary))
        return summary.is_throttled ? 0 : summary.waiting;
    Throttling throttling = throttling_of(source);
    return throttling_explains(&throttling, pauses_longest_sampled_wait(source)) ? 0 : total;
}

char *pauses_gaps_note(const Source *source) {
    Source gc;
    return source_find_event(source, EVENT_GC, &gc) ? probe_gaps_note(&gc) : NULL;
}

char *pauses_describe_waiting(const PauseSummary *summary) {
    if (summary->waiting == 0)
        return NULL;
    return g_strdup_printf(
        "Of that, %s went on waiting for threads to stop, at most %s at a time%s%s.",
        spell_time(summary->waiting).text, spell_time(summary->longest_wait).text,
        summary->is_throttled ? ", as their CPU quota ran out" : "",
        summary->ends_waiting ? "; one wait was still going on at the end" : "");
}

// On a busy machine any thread is sometimes late to stop, through no fault of its code.
char *pauses_describe_culprit(const PauseSummary *summary, const PauseCulprit *culprit) {
    if (percent_of(culprit->waiting, summary->waiting) < SMALLEST_CULPRIT_PERCENT)
        return NULL;
    g_autofree char *label = culprit->label ? g_strdup_printf(" \"%s\"", culprit->label) : NULL;
    g_autofree char *place =
        culprit->call ? g_strdup_printf("an unsafe call of %s from", culprit->call) : NULL;
    return g_strdup_printf("thread %" PRIu64 "%s, in %s %s%s", culprit->thread, or_empty(label),
                           place ? place : "a loop that does not allocate in",
                           culprit->function ? culprit->function : "unknown code",
                           culprit->longest < LONG_WAIT ? ", unless it was only waiting for a CPU"
                                                        : "");
}
