#include "analysis/spans/spans.h"

#include "base/log.h"
#include "profile/amounts.h"

#define LABELS_SHOWN_IN_ERROR 8

// One of a thread's spans, in an array by start.
typedef struct {
    uint64_t start;
    const Span *span;
    // How many come up to and including the nearest earlier one that ends later. If this one is
    // over by some time, so are all in between, and a search can skip them.
    size_t outlasting;
} IndexEntry;

struct SpanFilter {
    Spans *spans;
    GPtrArray *found;
};

static void span_label_destroy(void *pointer) {
    SpanLabel *label = pointer;
    text_unref(label->label);
    g_array_unref(label->parts);
    g_free(label);
}

static void span_part_clear(void *part) {
    text_unref(((SpanPart *)part)->name);
}

static SpanLabel *summarise(Text name, const GArray *spans) {
    SpanLabel *label = g_new(SpanLabel, 1);
    *label = (SpanLabel){text_ref(name), .parts = ARRAY_OF(SpanPart, span_part_clear)};
    g_autoptr(GArray) lengths = g_array_new(false, false, sizeof(uint64_t));
    FOR_EACH_ELEMENT (const Span, span, spans) {
        uint64_t length = span->end - span->start;
        label->unfinished += span->extent == SPAN_WITHOUT_STOP;
        if (span->extent == SPAN_WHOLE) {
            g_array_append_val(lengths, length);
            label->lengths.total += length;
        }
    }
    label->lengths.count = lengths->len;
    lengths_set_percentiles(&label->lengths, lengths);
    return label;
}

static int compare_labels(const void *left, const void *right) {
    const SpanLabel *a = *(SpanLabel *const *)left;
    const SpanLabel *b = *(SpanLabel *const *)right;
    return a->lengths.total != b->lengths.total ? COMPARE(b->lengths.total, a->lengths.total)
                                                : strcmp(a->label, b->label);
}

static GPtrArray *summarise_all(const GArray *spans) {
    g_autoptr(GHashTable) by_label = groups_create();
    FOR_EACH_ELEMENT (Span, span, spans) {
        if (span->extent != SPAN_WITHOUT_START)
            g_array_append_val(groups_at(by_label, span->label, sizeof *span), *span);
    }
    GPtrArray *labels = g_ptr_array_new_with_free_func(span_label_destroy);
    FOR_EACH_ENTRY (name, members, by_label)
        g_ptr_array_add(labels, summarise(name, members));
    g_ptr_array_sort(labels, compare_labels);
    return labels;
}

static GHashTable *index_by_thread(const GArray *spans) {
    GHashTable *index = groups_create();
    FOR_EACH_ELEMENT (const Span, span, spans) {
        GArray *entries = groups_at(index, as_key(span->haskell_thread), sizeof(IndexEntry));
        IndexEntry entry = {span->start, span, entries->len};
        while (entry.outlasting > 0 &&
               g_array_index(entries, IndexEntry, entry.outlasting - 1).span->end <= span->end)
            entry.outlasting = g_array_index(entries, IndexEntry, entry.outlasting - 1).outlasting;
        g_array_append_val(entries, entry);
    }
    return index;
}

static bool is_selected(const Recording *recording, const Selector *selector, const Span *span) {
    Sample thread = {.haskell_thread = span->haskell_thread,
                     .label = g_hash_table_lookup(recording->labels, as_key(span->haskell_thread))};
    return selector_holds(selector, span->start, span->process) &&
           selector_holds_thread(selector, &thread);
}

Spans *spans_find(const Recording *recording, const Selector *selector, const char *label,
                  uint64_t shortest) {
    Spans *spans = g_new(Spans, 1);
    GArray *all = spans->spans = spans_pair(recording, &spans->has_gaps);
    guint kept = 0;
    for (guint i = 0; i < all->len; i++) {
        Span span = g_array_index(all, Span, i);
        uint64_t end =
            span.extent == SPAN_WITHOUT_STOP ? MIN(span.end, recording->duration) : span.end;
        if ((!label || strcmp(label, span.label) == 0) && end - span.start >= shortest &&
            (!selector || is_selected(recording, selector, &span))) {
            g_array_index(all, Span, i) = g_array_index(all, Span, kept);
            g_array_index(all, Span, kept++) = span;
        }
    }
    g_array_set_size(all, kept);
    spans->labels = summarise_all(all);
    spans->by_thread = index_by_thread(all);
    return spans;
}

Spans *spans_of(const Source *source) {
    return spans_find(source->recording, source->selector, source->span, source->slower_than);
}

void spans_destroy(Spans *spans) {
    if (!spans)
        return;
    g_array_unref(spans->spans);
    g_ptr_array_unref(spans->labels);
    g_hash_table_unref(spans->by_thread);
    g_free(spans);
}

static void add_spans_of_thread(const Spans *spans, uint64_t thread, const Sample *sample,
                                GPtrArray *out) {
    const GArray *entries = g_hash_table_lookup(spans->by_thread, as_key(thread));
    for (size_t count = entries ? count_at_or_below(entries, sample->time) : 0; count > 0;) {
        const IndexEntry *entry = &g_array_index(entries, IndexEntry, count - 1);
        const Span *span = entry->span;
        if (sample->time < span->end && (!span->process || span->process == sample->process))
            g_ptr_array_add(out, (void *)span);
        count = sample->time < span->end ? count - 1 : entry->outlasting;
    }
}

void spans_at(const Spans *spans, const Sample *sample, GPtrArray *out) {
    g_ptr_array_set_size(out, 0);
    add_spans_of_thread(spans, 0, sample, out);
    if (sample->haskell_thread)
        add_spans_of_thread(spans, sample->haskell_thread, sample, out);
}

static bool explain_no_span(const Recording *recording, const char *label, uint64_t shortest,
                            GError **error) {
    g_autoptr(Spans) all = spans_find(recording, NULL, NULL, 0);
    g_autoptr(GString) known = g_string_new(NULL);
    uint64_t longest = 0;
    for (guint i = 0; i < all->labels->len; i++) {
        const SpanLabel *each = all->labels->pdata[i];
        if (i < LABELS_SHOWN_IN_ERROR)
            g_string_append_printf(known, "%s'%s'", i ? ", " : "", each->label);
        if (!label || strcmp(label, each->label) == 0)
            longest = MAX(longest, MAX(each->lengths.max, 1));
    }
    if (known->len == 0)
        return fail(
            error,
            "the recording has no spans, which are traceEvents 'START label' and 'STOP label'; "
            "record with --markers, or add the program's own eventlog with --eventlog FILE");
    if (longest == 0)
        return fail(error, "there is no span '%s'; choose one of %s%s", label, known->str,
                    all->labels->len > LABELS_SHOWN_IN_ERROR
                        ? ", or another that 'report --json' lists"
                        : "");
    return fail(error, "no %sspan took %s; give --slower-than at most %s, which the longest took",
                label ? "such " : "", spell_time(shortest).text, spell_time(longest).text);
}

SpanFilter *span_filter_create(const Recording *recording, const char *label, uint64_t shortest,
                               GError **error) {
    g_autoptr(SpanFilter) filter = g_new(SpanFilter, 1);
    *filter = (SpanFilter){spans_find(recording, NULL, label, shortest), g_ptr_array_new()};
    if (filter->spans->spans->len == 0) {
        explain_no_span(recording, label, shortest, error);
        return NULL;
    }
    if (g_hash_table_contains(filter->spans->by_thread, as_key(0)))
        log_notice("some spans do not say which thread they are of, so they select the samples of "
                   "every thread");
    return g_steal_pointer(&filter);
}

void span_filter_destroy(SpanFilter *filter) {
    if (!filter)
        return;
    spans_destroy(filter->spans);
    g_ptr_array_unref(filter->found);
    g_free(filter);
}

bool span_filter_holds(const void *context, const Sample *sample) {
    const SpanFilter *filter = context;
    spans_at(filter->spans, sample, filter->found);
    return filter->found->len > 0;
}
