#include "profile/selection.h"

#define MARKERS_SHOWN_IN_ERROR 5
// Verdicts and root frames are remembered up to this many, so that a live view stays bounded.
#define MAX_REMEMBERED 100000

typedef struct {
    GRegex *regex;
    GHashTable *verdicts; // by name
} Pattern;

struct Selector {
    Selection selection;
    GArray *intervals; // sorted and disjoint
    bool names_processes;
    Pattern focus;
    Pattern hide;
    GHashTable *roots; // marker locations by name
    ShownStack stack;
    StackConsumer consumer;
};

GRegex *regex_for(const char *flag, const char *source, GError **error) {
    g_autoptr(GError) problem = NULL;
    GRegex *regex = g_utf8_validate(source, -1, NULL) ? g_regex_new(source, 0, 0, &problem) : NULL;
    if (problem)
        fail_as(error, ERROR_USAGE, "%s: %s; write \\ before any of ()[]+*?.$^|", flag,
                problem->message);
    else if (!regex)
        fail_as(error, ERROR_USAGE, "%s is not valid UTF-8; retype it", flag);
    return regex;
}

static bool pattern_init(Pattern *pattern, const char *flag, const char *source, GError **error) {
    pattern->verdicts = g_hash_table_new_full(NULL, NULL, text_destroy, NULL);
    pattern->regex = source ? regex_for(flag, source, error) : NULL;
    return !source || pattern->regex;
}

static void pattern_clear(Pattern *pattern) {
    g_clear_pointer(&pattern->regex, g_regex_unref);
    g_clear_pointer(&pattern->verdicts, g_hash_table_unref);
}

static bool pattern_matches(void *context, const Frame *frame) {
    Pattern *pattern = context;
    void *verdict;
    if (!g_hash_table_lookup_extended(pattern->verdicts, frame->name, NULL, &verdict)) {
        if (g_hash_table_size(pattern->verdicts) > MAX_REMEMBERED)
            g_hash_table_remove_all(pattern->verdicts);
        verdict = GINT_TO_POINTER(g_regex_match(pattern->regex, frame->name, 0, NULL));
        g_hash_table_insert(pattern->verdicts, (void *)text_ref(frame->name), verdict);
    }
    return verdict;
}

static bool starts_with(const Marker *marker, const char *prefix) {
    return prefix && g_str_has_prefix(or_empty(marker->text), prefix);
}

static bool check_marker_exists(const GArray *markers, const char *prefix, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; prefix && markers && i < markers->len; i++) {
        const Marker *marker = &g_array_index(markers, Marker, i);
        if (starts_with(marker, prefix))
            return true;
        if (i < MARKERS_SHOWN_IN_ERROR)
            g_string_append_printf(known, "%s'%.40s'", i ? ", " : "", or_empty(marker->text));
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

// A phase may come round again, and each time counts.
static void find_intervals(Selector *selector, const GArray *markers) {
    const Selection *selection = &selector->selection;
    bool is_open = !selection->start_marker;
    uint64_t start = 0;
    for (guint i = 0; markers && i < markers->len; i++) {
        const Marker *marker = &g_array_index(markers, Marker, i);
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

Selector *selector_create(const Selection *selection, const GArray *markers, bool names_processes,
                          GError **error) {
    g_autoptr(Selector) selector = g_new0(Selector, 1);
    selector->selection = *selection;
    selector->names_processes = names_processes && selection->grouping != GROUP_NOTHING;
    selector->intervals = g_array_new(false, false, sizeof(Interval));
    selector->roots = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    if (selection->to && selection->to <= selection->from) {
        fail_as(error, ERROR_USAGE, "--to is not later than --from; swap or change them");
        return NULL;
    }
    if (!pattern_init(&selector->focus, "--focus", selection->focus, error) ||
        !pattern_init(&selector->hide, "--hide", selection->hide, error) ||
        !check_marker_exists(markers, selection->start_marker, error) ||
        !check_marker_exists(markers, selection->end_marker, error))
        return NULL;
    find_intervals(selector, markers);
    return g_steal_pointer(&selector);
}

void selector_destroy(Selector *selector) {
    if (!selector)
        return;
    pattern_clear(&selector->focus);
    pattern_clear(&selector->hide);
    g_array_unref(selector->intervals);
    g_hash_table_unref(selector->roots);
    shown_stack_clear(&selector->stack);
    g_free(selector);
}

bool selector_picks_threads(const Selector *selector) {
    return selector->selection.threads;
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
    for (guint i = 0; i < selector->intervals->len; i++) {
        Interval interval = g_array_index(selector->intervals, Interval, i);
        selected += MIN(interval.end, duration) - MIN(interval.start, duration);
    }
    return selected;
}

static bool is_listed(const GPtrArray *wanted, const char *name, uint64_t id, uint64_t other_id) {
    if (!wanted)
        return true;
    FOR_EACH (const char *, word, wanted) {
        char *rest;
        uint64_t number = g_ascii_strtoull(word, &rest, 10);
        if (g_strcmp0(word, name) == 0 ||
            (!*rest && number > 0 && (number == id || number == other_id)))
            return true;
    }
    return false;
}

bool selector_holds_process(const Selector *selector, const SampledProcess *process) {
    return is_listed(selector->selection.processes, process->name, process->pid, 0);
}

static bool is_in_focus(Selector *selector, const Sample *sample) {
    for (size_t i = sample->depth; i-- > 0;) {
        const Location *location = sample->stack[i];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            if (pattern_matches(&selector->focus, &location->frames[j]))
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

static void push_root(Selector *selector, Text owned_name) {
    g_auto(Text) name = owned_name ? owned_name : text_new("?");
    Location *root = g_hash_table_lookup(selector->roots, name);
    if (!root) {
        root = location_create_pseudo(0, name);
        g_hash_table_insert(selector->roots, (void *)root->frames[0].name, root);
    }
    shown_stack_push(&selector->stack, &root->frames[0], NULL);
}

static void push_roots(Selector *selector, const Sample *sample) {
    if (g_hash_table_size(selector->roots) > MAX_REMEMBERED)
        g_hash_table_remove_all(selector->roots);
    const SampledProcess *process = sample->process;
    Grouping grouping = selector->selection.grouping;
    if (grouping == GROUP_BY_PROCESS || (selector->names_processes && grouping != GROUP_BY_DEFAULT))
        push_root(selector, text_format("%s (pid %u)", or_empty(process->name), process->pid));
    else if (selector->names_processes)
        push_root(selector, text_ref(process->name));
    if (grouping == GROUP_BY_THREAD)
        push_root(selector, sample_thread_name(sample));
    else if (grouping == GROUP_BY_CAPABILITY)
        push_root(selector, sample->capability == NO_CAPABILITY
                                ? text_new("no capability")
                                : text_format("capability %u", sample->capability));
}

static void on_sample(void *context, const Sample *sample) {
    Selector *selector = context;
    const Selection *selection = &selector->selection;
    if (!selector_holds_time(selector, sample->time) ||
        !selector_holds_process(selector, sample->process) ||
        !is_listed(selection->threads, sample->label, sample->haskell_thread, sample->os_thread) ||
        (selector->focus.regex && !is_in_focus(selector, sample)))
        return;
    selector->stack.depth = 0;
    push_roots(selector, sample);
    size_t root_count = selector->stack.depth;
    FoldRules rules = {selection->raw, selector->hide.regex ? pattern_matches : NULL,
                       &selector->hide};
    fold_sample(sample, &rules, &selector->stack);
    if (selector->stack.depth == root_count)
        push_root(selector, text_new("[hidden]"));
    selector->consumer.take(selector->consumer.context, sample, &selector->stack, root_count);
}

Sink selector_sink(Selector *selector, StackConsumer consumer) {
    selector->consumer = consumer;
    return (Sink){selector, on_sample};
}
