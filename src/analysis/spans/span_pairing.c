// A STOP closes the thread's latest open START of the same text, so spans may nest, recur or
// overlap. As in ghc-events-analyze, a number before the label, as in `START 17 request`, tells
// apart spans that are open at once, and is no part of their name.
#include "analysis/spans/span_pairing.h"

#include "profile/probe_frames.h"

typedef struct {
    const SampledProcess *process;
    uint64_t thread;
    Text text; // NULL where the thread alone is meant
} Key;

typedef struct {
    GArray *spans;
    GHashTable *open;  // by Key, the number of the latest open span. Numbers count from 1
    GArray *enclosing; // for each span, the number of the one of its Key that was open before, or 0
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

static void span_clear(void *span) {
    text_unref(((Span *)span)->label);
}

// NULL unless the marker is that word and then a label.
static Text text_after(const Marker *marker, const char *word) {
    if (!g_str_has_prefix(or_empty(marker->text), word))
        return NULL;
    g_autofree char *rest = g_strdup(marker->text + strlen(word));
    return text_new(g_strstrip(rest));
}

static Text without_number(Text text) {
    const char *rest = text + strspn(text, G_CSET_DIGITS);
    return text_new(*rest == ' ' ? rest + strspn(rest, " ") : text);
}

static void add_span(Pairing *pairing, const Key *key, uint64_t start, SpanExtent extent) {
    Span span = {start, UINT64_MAX, without_number(key->text), key->process, key->thread, extent};
    guint enclosing = GPOINTER_TO_UINT(g_hash_table_lookup(pairing->open, key));
    g_array_append_val(pairing->spans, span);
    g_array_append_val(pairing->enclosing, enclosing);
    g_hash_table_insert(pairing->open, key_copy(key), GUINT_TO_POINTER(pairing->spans->len));
}

// A span that was open before the recording began shows as a first STOP with no START. With the
// program's own log, it shows as a START at time 0, to which all earlier markers are moved.
static void stop_span(Pairing *pairing, const Key *key, uint64_t time) {
    if (!g_hash_table_contains(pairing->open, key))
        add_span(pairing, key, 0, SPAN_WITHOUT_STOP);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(pairing->open, key));
    if (number == 0)
        return;
    Span *span = &g_array_index(pairing->spans, Span, number - 1);
    span->end = time;
    span->extent = span->start > 0 ? SPAN_WHOLE : SPAN_WITHOUT_START;
    g_hash_table_insert(pairing->open, key_copy(key),
                        GUINT_TO_POINTER(g_array_index(pairing->enclosing, guint, number - 1)));
}

// An exception skips the STOP, and the thread may then go on to other work.
static void end_at_next_start(GArray *spans) {
    g_autoptr(GHashTable) next = g_hash_table_new_full(hash_key, same_key, key_destroy, NULL);
    for (guint i = spans->len; i-- > 0;) {
        Span *span = &g_array_index(spans, Span, i);
        Key thread = {span->process, span->haskell_thread};
        const Span *later = g_hash_table_lookup(next, &thread);
        if (span->extent == SPAN_WITHOUT_STOP && later)
            span->end = later->start;
        g_hash_table_insert(next, key_copy(&thread), span);
    }
}

// By process, a sorted array of the times at which its markers ceased to be watched.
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

// Across a gap, a START may have been paired with the STOP of a later span.
static bool is_trusted(const Span *span, GHashTable *gaps) {
    const GArray *starts = g_hash_table_lookup(gaps, span->process);
    return !starts || (span->extent == SPAN_WHOLE && count_at_or_below(starts, span->start - 1) ==
                                                         count_at_or_below(starts, span->end - 1));
}

GArray *spans_pair(const Recording *recording, bool *has_gaps) {
    g_autoptr(GHashTable) open = g_hash_table_new_full(hash_key, same_key, key_destroy, NULL);
    g_autoptr(GArray) enclosing = g_array_new(false, false, sizeof(guint));
    Pairing pairing = {g_array_new(false, false, sizeof(Span)), open, enclosing};
    FOR_EACH_ELEMENT (const Marker, marker, recording->markers) {
        g_auto(Text) starts = text_after(marker, "START ");
        g_auto(Text) stops = text_after(marker, "STOP ");
        Key key = {marker->process, marker->haskell_thread, starts ? starts : stops};
        if (starts)
            add_span(&pairing, &key, marker->time, SPAN_WITHOUT_STOP);
        else if (stops)
            stop_span(&pairing, &key, marker->time);
    }
    GArray *spans = pairing.spans;
    g_array_sort(spans, compare_leading_key);
    end_at_next_start(spans);
    g_autoptr(GHashTable) gaps = find_gaps(recording);
    *has_gaps = g_hash_table_size(gaps) > 0;
    guint kept = 0;
    for (guint i = 0; i < spans->len; i++) {
        Span span = g_array_index(spans, Span, i);
        if (span.end > 0 && span.start <= recording->duration && is_trusted(&span, gaps))
            g_array_index(spans, Span, kept++) = span;
        else
            span_clear(&span);
    }
    g_array_set_size(spans, kept);
    g_array_set_clear_func(spans, span_clear);
    return spans;
}
