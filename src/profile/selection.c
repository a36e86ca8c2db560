#include "profile/selection.h"

#include "profile/collector_frames.h"
#include "profile/wait_frames.h"

#define MARKERS_SHOWN_IN_ERROR 5
// Root frames are remembered up to this many, so that a live view stays bounded.
#define MAX_ROOTS 100000

struct Selector {
    Selection selection;
    GArray *intervals; // sorted and disjoint
    bool names_processes;
    FramePattern *focus; // each of these three may be NULL
    FramePattern *hide;
    FramePattern *only;
    SampleFilter filter;
    uint64_t factor;               // by which it has scaled the latest sample
    const SampledProcess *process; // the only one selected, or NULL
    GHashTable *roots;             // Location by name
    Location *hidden;              // stands for a stack of which no frame is shown
    GPtrArray *plain;              // the locations of a sample that are not inferred
    ShownStack stack;
    StackConsumer consumer;
};

static bool starts_with(const Marker *marker, const char *prefix) {
    return prefix && g_str_has_prefix(or_empty(marker->text), prefix);
}

static bool check_marker_exists(MarkerLog *markers, const char *prefix, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    size_t shown = 0;
    FOR_EACH_MARKER (marker, prefix ? markers : NULL) {
        if (starts_with(marker, prefix))
            return true;
        if (shown++ < MARKERS_SHOWN_IN_ERROR)
            g_string_append_printf(known, "%s'%.40s'", known->len ? ", " : "",
                                   or_empty(marker->text));
    }
    if (prefix && known->len == 0)
        return fail(error, "the recording has no markers; record with --markers, or add the "
                           "program's own eventlog with --eventlog FILE");
    return !prefix ||
           fail(error, "no marker starts with '%s'; the first are %s", prefix, known->str);
}

static void add_interval(Selector *selector, uint64_t start, uint64_t end) {
    const Selection *selection = &selector->selection;
    Interval interval = {MAX(start, selection->from),
                         MIN(end, selection->to ? selection->to : end)};
    if (interval.start < interval.end)
        g_array_append_val(selector->intervals, interval);
}

// The start marker may come again after the end marker, and each such stretch is selected.
static void find_intervals(Selector *selector, MarkerLog *markers) {
    const Selection *selection = &selector->selection;
    bool is_open = !selection->start_marker;
    uint64_t start = 0;
    FOR_EACH_MARKER (marker, selection->start_marker || selection->end_marker ? markers : NULL) {
        if (is_open && starts_with(marker, selection->end_marker)) {
            add_interval(selector, start, marker->time);
            is_open = false;
        } else if (!is_open && starts_with(marker, selection->start_marker)) {
            start = marker->time;
            is_open = true;
        }
    }
    if (is_open)
        add_interval(selector, start, UINT64_MAX);
}

static bool compile(FramePattern **out, const char *flag, const char *source, GError **error) {
    *out = source ? frame_pattern_of_regex(flag, source, error) : NULL;
    return *out || !source;
}

Selector *selector_create(const Selection *selection, MarkerLog *markers, bool names_processes,
                          GError **error) {
    g_autoptr(Selector) selector = g_new0(Selector, 1);
    selector->selection = *selection;
    selector->names_processes = names_processes && selection->grouping != GROUP_NOTHING;
    selector->intervals = g_array_new(false, false, sizeof(Interval));
    selector->plain = g_ptr_array_new();
    selector->roots = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    selector->hidden = location_create_pseudo(0, selection->only ? "[other packages]" : "[hidden]");
    selector->only = selection->only ? frame_pattern_of_packages(selection->only) : NULL;
    if (selection->to && selection->to <= selection->from) {
        fail_as(error, ERROR_USAGE, "--to is not later than --from; swap or change them");
        return NULL;
    }
    if (!compile(&selector->focus, "--focus", selection->focus, error) ||
        !compile(&selector->hide, "--hide", selection->hide, error) ||
        !check_marker_exists(markers, selection->start_marker, error) ||
        !check_marker_exists(markers, selection->end_marker, error))
        return NULL;
    find_intervals(selector, markers);
    return g_steal_pointer(&selector);
}

Selector *selector_of_process(const Selector *selector, const SampledProcess *process) {
    Selector *narrower = selector_create(
        &(Selection){.no_inferred = selector->selection.no_inferred}, NULL, false, NULL);
    g_array_unref(narrower->intervals);
    narrower->intervals = g_array_ref(selector->intervals);
    narrower->process = process;
    return narrower;
}

void selector_destroy(Selector *selector) {
    if (!selector)
        return;
    frame_pattern_destroy(selector->focus);
    frame_pattern_destroy(selector->hide);
    frame_pattern_destroy(selector->only);
    g_clear_pointer(&selector->filter.context, selector->filter.destroy);
    location_destroy(selector->hidden);
    g_array_unref(selector->intervals);
    g_ptr_array_unref(selector->plain);
    g_hash_table_unref(selector->roots);
    shown_stack_clear(&selector->stack);
    g_free(selector);
}

void selector_set_filter(Selector *selector, SampleFilter filter) {
    selector->filter = filter;
}

const Selection *selector_selection(const Selector *selector) {
    return &selector->selection;
}

bool selector_picks_threads(const Selector *selector) {
    return selector->selection.threads || selector->filter.weigh;
}

bool selector_picks_stacks(const Selector *selector) {
    return selector->selection.focus || selector_picks_threads(selector);
}

bool selector_holds_time(const Selector *selector, uint64_t time) {
    size_t below = count_at_or_below(selector->intervals, time);
    return below > 0 && time < g_array_index(selector->intervals, Interval, below - 1).end;
}

uint64_t selector_duration(const Selector *selector, uint64_t duration) {
    uint64_t selected = 0;
    FOR_EACH_ELEMENT (const Interval, interval, selector->intervals)
        selected += MIN(interval->end, duration) - MIN(interval->start, duration);
    return selected;
}

Interval selector_extent(const Selector *selector, uint64_t duration) {
    const GArray *intervals = selector->intervals;
    if (intervals->len == 0)
        return (Interval){0};
    return (Interval){MIN(g_array_index(intervals, Interval, 0).start, duration),
                      MIN(g_array_index(intervals, Interval, intervals->len - 1).end, duration)};
}

static bool word_names(const char *word, const char *name, uint64_t id, uint64_t other_id) {
    char *rest;
    uint64_t number = g_ascii_strtoull(word, &rest, 10);
    return g_strcmp0(word, name) == 0 ||
           (!*rest && number > 0 && (number == id || number == other_id));
}

bool word_names_thread(const char *word, const Sample *sample) {
    return word_names(word, sample->label, sample->haskell_thread, sample->os_thread);
}

bool word_names_process(const char *word, const SampledProcess *process) {
    return word_names(word, process->name, process->pid, 0);
}

bool selector_holds_process(const Selector *selector, const SampledProcess *process) {
    if (selector->process)
        return process == selector->process;
    const GPtrArray *words = selector->selection.processes;
    for (guint i = 0; words && i < words->len; i++) {
        if (word_names_process(words->pdata[i], process))
            return true;
    }
    return !words;
}

bool selector_holds(const Selector *selector, uint64_t time, const SampledProcess *process) {
    return !selector || (selector_holds_time(selector, time) &&
                         (!process || selector_holds_process(selector, process)));
}

bool selector_holds_thread(const Selector *selector, const Sample *sample) {
    const GPtrArray *words = selector->selection.threads;
    for (guint i = 0; words && i < words->len; i++) {
        if (word_names_thread(words->pdata[i], sample))
            return true;
    }
    return !words;
}

static bool is_in_focus(Selector *selector, const Sample *sample) {
    for (size_t i = sample->depth; i-- > 0;) {
        const Location *location = sample->stack[i];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            if (frame_pattern_matches(selector->focus, &location->frames[j]))
                return true;
        }
    }
    return false;
}

Text sample_thread_name(const Sample *sample) {
    if (sample->haskell_thread == 0)
        return sample->os_thread ? text_format("OS thread %u", sample->os_thread)
                                 : text_new("no thread");
    if (sample->label)
        return text_format("thread %" PRIu64 " \"%s\"", sample->haskell_thread, sample->label);
    return text_format("thread %" PRIu64, sample->haskell_thread);
}

bool frame_is_group(const Frame *frame) {
    return frame->kind == FRAME_PSEUDO && g_strcmp0(frame->module, GROUP_MODULE) == 0;
}

static void push_root(Selector *selector, Text owned_name) {
    g_auto(Text) name = owned_name ? owned_name : text_new("?");
    Location *root = g_hash_table_lookup(selector->roots, name);
    if (!root) {
        root = location_create_pseudo(0, name);
        root->frames[0].module = text_new(GROUP_MODULE);
        root->frames[0].package = text_new(GROUP_MODULE);
        g_hash_table_insert(selector->roots, (void *)root->frames[0].name, root);
    }
    shown_stack_push(&selector->stack, &root->frames[0], NULL);
}

static void push_roots(Selector *selector, const Sample *sample) {
    if (g_hash_table_size(selector->roots) > MAX_ROOTS)
        g_hash_table_remove_all(selector->roots);
    const SampledProcess *process = sample->process;
    Grouping grouping = selector->selection.grouping;
    if (grouping == GROUP_BY_PROCESS || (selector->names_processes && grouping != GROUP_BY_DEFAULT))
        push_root(selector, sampled_process_title(process));
    else if (selector->names_processes)
        push_root(selector, text_ref(process->name));
    if (grouping == GROUP_BY_THREAD)
        push_root(selector, sample_thread_name(sample));
    else if (grouping == GROUP_BY_CAPABILITY)
        push_root(selector, sample->capability == NO_CAPABILITY
                                ? text_new("no capability")
                                : text_format("capability %u", sample->capability));
}

// Why a thread waits is of no package, so --only keeps it.
static bool is_hidden(void *context, const Frame *frame) {
    Selector *selector = context;
    return (selector->hide && frame_pattern_matches(selector->hide, frame)) ||
           (selector->only && !frame_pattern_matches(selector->only, frame) &&
            !frame_is_wait(frame));
}

// The collector works for no package in particular, so under --only it keeps its own row, and the
// objects that it copies do not pass for their packages' code.
static void push_stand_in(Selector *selector, const Sample *sample, size_t root_count) {
    ShownStack *stack = &selector->stack;
    const Location *root = selector->only ? collector_frames_of(sample).root : NULL;
    bool is_empty = stack->depth == root_count;
    if (root && (is_empty || stack->frames[stack->depth - 1].frame->kind == FRAME_HASKELL))
        shown_stack_push(stack, root->frames, root);
    else if (is_empty)
        shown_stack_push(stack, selector->hidden->frames, NULL);
    else if (selector->only && frame_is_wait(stack->frames[root_count].frame)) {
        shown_stack_push(stack, selector->hidden->frames, NULL);
        ShownFrame *first = stack->frames + root_count;
        memmove(first + 1, first, (stack->depth - root_count - 1) * sizeof *first);
        *first = (ShownFrame){selector->hidden->frames, .repeats = 1};
    }
}

static Sample without_unwanted(Selector *selector, Sample sample) {
    bool drops_objects = selector->only && sample.activity == ACTIVITY_GC;
    if (!selector->selection.no_inferred && !drops_objects)
        return sample;
    g_ptr_array_set_size(selector->plain, 0);
    for (size_t i = 0; i < sample.depth; i++) {
        const Location *location = sample.stack[i];
        if (!(selector->selection.no_inferred && location->is_inferred) &&
            !(drops_objects && location_is_object(location)))
            g_ptr_array_add(selector->plain, (void *)location);
    }
    sample.stack = (const Location *const *)selector->plain->pdata;
    sample.depth = selector->plain->len;
    sample.prefix = (StackPrefix){0};
    return sample;
}

static void on_sample(void *context, const Sample *whole) {
    Selector *selector = context;
    Sample plain = without_unwanted(selector, *whole);
    const Sample *sample = &plain;
    if (!selector_holds(selector, sample->time, sample->process) ||
        !selector_holds_thread(selector, sample) ||
        (selector->focus && !is_in_focus(selector, sample)))
        return;
    selector->factor =
        selector->filter.weigh ? selector->filter.weigh(selector->filter.context, sample) : 1;
    if (selector->factor == 0)
        return;
    plain.weight *= selector->factor;
    selector->stack.depth = 0;
    push_roots(selector, sample);
    size_t root_count = selector->stack.depth;
    FoldRules rules = {selector->selection.raw, selector->hide || selector->only ? is_hidden : NULL,
                       selector};
    fold_sample(sample, &rules, &selector->stack);
    push_stand_in(selector, sample, root_count);
    selector->consumer.take(selector->consumer.context, sample, &selector->stack, root_count);
}

uint64_t selector_recorded_weight(const Selector *selector, const Sample *sample) {
    return sample->weight / MAX(selector->factor, 1);
}

Sink selector_sink(Selector *selector, StackConsumer consumer) {
    selector->consumer = consumer;
    return (Sink){selector, on_sample};
}
