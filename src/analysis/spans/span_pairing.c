// A STOP closes the thread's latest open START of the same text, so spans may nest, recur or
// overlap. As in ghc-events-analyze, a number before the label, as in `START 17 request`, tells
// apart spans that are open at once, and is no part of their name.
//
// Under -ddump-timings, GHC puts each pass between "GHC:started: Simplifier [Main]" and a like
// "GHC:finished:" (withTiming, in GHC.Utils.Error). Some come as a marker and as a message too.
#include "analysis/spans/span_pairing.h"

#include "profile/probe_frames.h"

// Past this many, the oldest open span counts as unfinished, and closed ones are forgotten.
#define MAX_REMEMBERED 100000

typedef struct {
    const SampledProcess *process;
    uint64_t thread;
    Text text; // NULL where the thread alone is meant
} Key;

typedef struct OpenSpan OpenSpan;
struct OpenSpan {
    GList link; // among all that are open, by start
    Key key;
    Span span;
    const SpanName *module; // of a pass, unless it lies in another pass of a module
    OpenSpan *enclosing;    // those of its key that were opened just before it and just after
    OpenSpan *enclosed;
};

typedef struct {
    OpenSpan *latest; // if it is still open
    bool is_in_module;
} ThreadState;

typedef struct {
    const Recording *recording;
    SpanStore *out;
    GHashTable *gaps;    // by process, a sorted array of the times at which watching ceased
    GHashTable *open;    // by Key: the latest OpenSpan, or NULL if all of them have been closed
    GHashTable *threads; // ThreadState by Key, for those that have an open span
    GQueue by_start;
} Pairing;

static guint hash_key(const void *pointer) {
    const Key *key = pointer;
    return g_direct_hash(key->process) + (guint)key->thread * 65599 + g_direct_hash(key->text) * 31;
}

static gboolean same_key(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Key)) == 0;
}

static void key_destroy(void *key) {
    text_unref(((Key *)key)->text);
    g_free(key);
}

static Key *key_copy(const Key *key) {
    text_ref(key->text);
    return g_memdup2(key, sizeof *key);
}

static Text without_spaces(const char *text) {
    g_autofree char *copy = g_strdup(text);
    return text_new(g_strstrip(copy));
}

// NULL unless the marker is that word and then a label.
static Text text_after(const Marker *marker, const char *word) {
    return g_str_has_prefix(or_empty(marker->text), word)
               ? without_spaces(marker->text + strlen(word))
               : NULL;
}

static bool is_module_name(const char *name, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (strchr("/ -", name[i]) || ((i == 0 || name[i - 1] == '.') && g_ascii_islower(name[i])))
            return false;
    }
    return size > 0;
}

static void name_span(const Pairing *pairing, OpenSpan *open, bool is_pass, bool is_in_module) {
    Text text = open->key.text;
    const char *rest = text + strspn(text, G_CSET_DIGITS);
    const char *bracket = is_pass && g_str_has_suffix(text, "]") ? g_strrstr(text, " [") : NULL;
    g_auto(Text) label = bracket && bracket > text ? text_from_bytes(text, (size_t)(bracket - text))
                         : *rest == ' '            ? text_new(rest + strspn(rest, " "))
                                                   : text_ref(text);
    open->span.name =
        span_store_name(pairing->out, is_pass ? SPAN_OF_PASS : SPAN_OF_MARKERS, label);
    size_t size = bracket ? strlen(bracket) - strlen(" []") : 0;
    if (is_in_module || !bracket || !is_module_name(bracket + 2, size))
        return;
    g_auto(Text) module = text_from_bytes(bracket + 2, size);
    open->module = span_store_name(pairing->out, SPAN_OF_MODULE, module);
}

// Across a gap, a START may have been paired with the STOP of a later span.
static bool is_trusted(const Span *span, GHashTable *gaps) {
    const GArray *starts = g_hash_table_lookup(gaps, span->process);
    return !starts || (span->extent == SPAN_WHOLE && count_at_or_below(starts, span->start - 1) ==
                                                         count_at_or_below(starts, span->end - 1));
}

static void keep(const Pairing *pairing, const OpenSpan *open) {
    Span span = open->span;
    uint64_t duration = pairing->recording->duration;
    if (span.end == 0 || span.start > duration || !is_trusted(&span, pairing->gaps))
        return;
    span.length =
        (span.extent == SPAN_WITHOUT_STOP ? MIN(span.end, duration) : span.end) - span.start;
    span_store_add(pairing->out, &span);
    span.name = open->module;
    if (span.name)
        span_store_add(pairing->out, &span);
}

static void close_span(Pairing *pairing, OpenSpan *open) {
    keep(pairing, open);
    g_queue_unlink(&pairing->by_start, &open->link);
    if (open->enclosing)
        open->enclosing->enclosed = open->enclosed;
    if (open->enclosed)
        open->enclosed->enclosing = open->enclosing;
    else if (open->enclosing || g_hash_table_size(pairing->open) < MAX_REMEMBERED)
        g_hash_table_insert(pairing->open, key_copy(&open->key), open->enclosing);
    else
        g_hash_table_remove(pairing->open, &open->key);
    Key thread = {open->key.process, open->key.thread};
    ThreadState *state = g_hash_table_lookup(pairing->threads, &thread);
    if (state) {
        state->latest = state->latest == open ? NULL : state->latest;
        state->is_in_module &= !open->module;
        if (!state->latest && !state->is_in_module)
            g_hash_table_remove(pairing->threads, &thread);
    }
    text_unref(open->key.text);
    g_free(open);
}

// An exception skips the STOP, and the thread may then go on to other work. So until its STOP
// comes, a span is taken to end at the thread's next START.
static OpenSpan *start_span(Pairing *pairing, const Key *key, uint64_t time, bool is_pass) {
    if (pairing->by_start.length == MAX_REMEMBERED)
        close_span(pairing, pairing->by_start.head->data);
    Key thread = {key->process, key->thread};
    ThreadState *state = g_hash_table_lookup(pairing->threads, &thread);
    if (!state)
        g_hash_table_insert(pairing->threads, key_copy(&thread), state = g_new0(ThreadState, 1));
    OpenSpan *open = g_new(OpenSpan, 1);
    *open = (OpenSpan){{open},
                       {key->process, key->thread, text_ref(key->text)},
                       {time, UINT64_MAX, .process = key->process,
                        .haskell_thread = (uint32_t)key->thread, 1, SPAN_WITHOUT_STOP},
                       .enclosing = g_hash_table_lookup(pairing->open, key)};
    name_span(pairing, open, is_pass, state->is_in_module);
    if (open->enclosing)
        open->enclosing->enclosed = open;
    if (state->latest && time > 0)
        state->latest->span.end = time;
    *state = (ThreadState){time > 0 || !state->latest ? open : state->latest,
                           state->is_in_module || open->module};
    g_hash_table_insert(pairing->open, key_copy(key), open);
    g_queue_push_tail_link(&pairing->by_start, &open->link);
    return open;
}

// A span that was open before the recording began shows as a first STOP with no START. With the
// program's own log, it shows as a START at time 0, to which all earlier markers are moved.
static void stop_span(Pairing *pairing, const Key *key, uint64_t time, bool is_pass) {
    OpenSpan *open = NULL;
    if (!g_hash_table_lookup_extended(pairing->open, key, NULL, (void **)&open) &&
        g_hash_table_size(pairing->open) < MAX_REMEMBERED)
        open = start_span(pairing, key, 0, is_pass);
    if (!open)
        return;
    open->span.end = time;
    open->span.extent = open->span.start > 0 ? SPAN_WHOLE : SPAN_WITHOUT_START;
    close_span(pairing, open);
}

static void take_marker(Pairing *pairing, const Marker *marker) {
    bool is_pass = marker->is_message && g_str_has_prefix(or_empty(marker->text), "GHC:");
    g_auto(Text) starts = text_after(marker, is_pass ? "GHC:started: " : "START ");
    g_auto(Text) stops = text_after(marker, is_pass ? "GHC:finished: " : "STOP ");
    Key key = {marker->process, marker->haskell_thread, starts ? starts : stops};
    if (starts)
        start_span(pairing, &key, marker->time, is_pass);
    else if (stops)
        stop_span(pairing, &key, marker->time, is_pass);
}

static GHashTable *find_gaps(const Recording *recording) {
    GHashTable *gaps = groups_create();
    FOR_EACH_ELEMENT (const MetricSet, set, recording->metrics) {
        if (recording_gap_length(set, EVENT_MARKERS) == 0)
            continue;
        GArray *starts = groups_at(gaps, set->process, sizeof set->time);
        g_array_insert_val(starts, (guint)count_at_or_below(starts, set->time), set->time);
    }
    return gaps;
}

bool spans_pair(const Recording *recording, SpanStore *out) {
    g_autoptr(GHashTable) gaps = find_gaps(recording);
    g_autoptr(GHashTable) open = g_hash_table_new_full(hash_key, same_key, key_destroy, NULL);
    g_autoptr(GHashTable) threads = g_hash_table_new_full(hash_key, same_key, key_destroy, g_free);
    Pairing pairing = {recording, out, gaps, open, threads};
    FOR_EACH_MARKER (marker, recording->markers)
        take_marker(&pairing, marker);
    while (pairing.by_start.head)
        close_span(&pairing, pairing.by_start.head->data);
    return g_hash_table_size(gaps) > 0;
}
