#include "analysis/spans/spans.h"

#include "profile/tally.h"

#define MOST_SLOWEST 100
#define MOST_SLOWEST_OF_LABEL 20

typedef struct {
    SpanLabel label;
    LengthTally lengths;
    uint64_t counted; // requests, whether or not they were timed
    GArray *slowest;  // of Span, from the slowest
} Gathered;

static void span_label_destroy(void *pointer) {
    SpanLabel *label = pointer;
    g_clear_pointer(&label->statuses, g_hash_table_unref);
    g_array_unref(label->parts);
    g_free(label);
}

static void span_part_clear(void *part) {
    text_unref(((SpanPart *)part)->name);
}

static void slow_span_clear(void *slow) {
    g_array_unref(((SlowSpan *)slow)->parts);
}

static bool picks_threads(const SpanChoice *choice) {
    return choice->selector && selector_selection(choice->selector)->threads;
}

bool span_is_chosen(const SpanChoice *choice, const Span *span) {
    if ((choice->label && strcmp(choice->label, span->name->text) != 0) ||
        (span->extent == SPAN_NOT_TIMED ? choice->shortest > 0 : span->length < choice->shortest) ||
        !selector_holds(choice->selector, span->start, span->process))
        return false;
    if (!picks_threads(choice))
        return true;
    Text label = g_hash_table_lookup(choice->recording->labels, as_key(span->haskell_thread));
    return selector_holds_thread(choice->selector,
                                 &(Sample){.haskell_thread = span->haskell_thread, .label = label});
}

void spans_chosen_at(const SpanIndex *index, const SpanChoice *choice, const Sample *sample,
                     GArray *out) {
    span_index_find(index, sample, g_array_set_size(out, 0));
    for (guint i = out->len; i-- > 0;) {
        if (!span_is_chosen(choice, &g_array_index(out, Span, i)))
            g_array_remove_index(out, i);
    }
}

static void note_if_slow(GArray *slowest, const Span *span) {
    guint at = slowest->len;
    while (at > 0 && g_array_index(slowest, Span, at - 1).length < span->length)
        at--;
    if (at == MOST_SLOWEST_OF_LABEL)
        return;
    g_array_insert_vals(slowest, at, span, 1);
    g_array_set_size(slowest, MIN(slowest->len, MOST_SLOWEST_OF_LABEL));
}

static Gathered *gathered_for(Spans *spans, const SpanName *name) {
    Gathered *gathered = g_hash_table_lookup(spans->by_name, name);
    if (gathered)
        return gathered;
    gathered = g_new(Gathered, 1);
    *gathered = (Gathered){{name->text, name->kind,
                            .statuses = name->kind == SPAN_OF_REQUEST ? tally_create() : NULL,
                            ARRAY_OF(SpanPart, span_part_clear)},
                           .slowest = ARRAY_OF(Span, NULL)};
    g_hash_table_insert(spans->by_name, (void *)name, gathered);
    g_ptr_array_add(spans->labels, gathered);
    return gathered;
}

static void gather(Spans *spans, const Span *span) {
    Gathered *gathered = gathered_for(spans, span->name);
    SpanLabel *label = &gathered->label;
    if (span->extent == SPAN_NOT_TIMED) {
        gathered->counted += span->length;
        return;
    }
    // An unfinished request is known to have taken that long, but a START may just lack its STOP.
    if (label->kind == SPAN_OF_REQUEST ||
        (label->kind == SPAN_OF_MARKERS && span->extent == SPAN_WHOLE))
        note_if_slow(gathered->slowest, span);
    label->unfinished += span->extent == SPAN_WITHOUT_STOP;
    if (span->extent != SPAN_WHOLE)
        return;
    gathered->counted++;
    label->timed++;
    length_tally_add(&gathered->lengths, span->length, span->stride);
    label->hung_up += span->flags & TIMING_HUNG_UP ? span->stride : 0;
    if (label->statuses)
        tally_add(label->statuses, span_store_status_text(spans->index->spans, span->status),
                  span->stride);
}

// So that estimates which add up to `from` add up to `to`.
static void scale_statuses(SpanLabel *label, uint64_t from, uint64_t to) {
    g_autoptr(GHashTable) estimated = label->statuses;
    g_autoptr(GList) names = tally_names(estimated);
    label->statuses = tally_create();
    label->hung_up = scaled(label->hung_up, to, from);
    for (const GList *at = names; at; at = at->next) {
        uint64_t count = tally_of(estimated, at->data);
        to -= tally_add(label->statuses, at->data, scaled(count, to, from));
        from -= count;
    }
}

// Requests that were not timed have neither a length nor a thread, so a choice by those has only
// the estimate. Otherwise the count is exact, and makes the total's estimate better.
static void finish_label(Spans *spans, Gathered *gathered) {
    Lengths *lengths = &gathered->label.lengths;
    *lengths = length_tally_finish(&gathered->lengths);
    if (gathered->label.statuses && !spans->choice.shortest && !picks_threads(&spans->choice)) {
        scale_statuses(&gathered->label, lengths->count, gathered->counted);
        lengths->total = scaled(lengths->total, gathered->counted, lengths->count);
        lengths->count = gathered->counted;
    }
    FOR_EACH_ELEMENT (const Span, span, gathered->slowest)
        g_array_append_vals(spans->slowest,
                            (&(SlowSpan){*span, ARRAY_OF(SpanPart, span_part_clear)}), 1);
    g_array_unref(gathered->slowest);
}

static int compare_labels(const void *left, const void *right) {
    const SpanLabel *a = *(SpanLabel *const *)left;
    const SpanLabel *b = *(SpanLabel *const *)right;
    return a->lengths.total != b->lengths.total ? COMPARE(b->lengths.total, a->lengths.total)
                                                : strcmp(a->label, b->label);
}

static int compare_slowest(const void *left, const void *right) {
    const Span *a = left;
    const Span *b = right;
    return a->length != b->length ? COMPARE(b->length, a->length) : COMPARE(a->start, b->start);
}

static void keep_slowest(Spans *spans) {
    g_array_sort(spans->slowest, compare_slowest);
    g_array_set_size(spans->slowest, MIN(spans->slowest->len, MOST_SLOWEST));
}

Spans *spans_find(Recording *recording, const Selector *selector, const char *label,
                  uint64_t shortest) {
    const SpanIndex *index = span_index_of(recording);
    Spans *spans = g_new(Spans, 1);
    *spans = (Spans){{recording, selector, label, shortest},
                     index,
                     g_ptr_array_new_with_free_func(span_label_destroy),
                     g_hash_table_new(NULL, NULL),
                     ARRAY_OF(SlowSpan, slow_span_clear),
                     index->has_gaps};
    for (uint64_t i = 0; i < span_store_count(index->spans); i++) {
        Span span = span_store_at(index->spans, i);
        if (span.extent != SPAN_WITHOUT_START && span_is_chosen(&spans->choice, &span))
            gather(spans, &span);
    }
    FOR_EACH (Gathered *, gathered, spans->labels) {
        finish_label(spans, gathered);
        if (spans->slowest->len > 10 * MOST_SLOWEST)
            keep_slowest(spans);
    }
    keep_slowest(spans);
    g_ptr_array_sort(spans->labels, compare_labels);
    for (guint i = 0; i < spans->labels->len; i++)
        ((SpanLabel *)spans->labels->pdata[i])->rank = i;
    return spans;
}

Spans *spans_of(const Source *source) {
    return spans_find(source->recording, source->selector, source->span, source->slower_than);
}

void spans_destroy(Spans *spans) {
    if (!spans)
        return;
    g_ptr_array_unref(spans->labels);
    g_hash_table_unref(spans->by_name);
    g_array_unref(spans->slowest);
    g_free(spans);
}

const char *spans_outcome_of(const Spans *spans, const Span *span) {
    if (span->name->kind != SPAN_OF_REQUEST)
        return NULL;
    return span->flags & TIMING_UNFINISHED ? "unfinished"
           : span->flags & TIMING_HUNG_UP
               ? "hung up"
               : span_store_status_text(spans->index->spans, span->status);
}
