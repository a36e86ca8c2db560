#include "analysis/spans/span_filter.h"

#include "base/log.h"
#include "profile/amounts.h"

#define LABELS_SHOWN_IN_ERROR 8

struct SpanFilter {
    const SpanIndex *index;
    SpanChoice choice;
    GArray *found;
};

static bool explain_no_span(Recording *recording, const char *label, uint64_t shortest,
                            GError **error) {
    g_autoptr(Spans) all = spans_find(recording, NULL, NULL, 0);
    g_autoptr(GString) known = g_string_new(NULL);
    uint64_t longest = 0;
    FOR_EACH (const SpanLabel *, each, all->labels) {
        if (each->rank < LABELS_SHOWN_IN_ERROR)
            g_string_append_printf(known, "%s'%s'", each->rank ? ", " : "", each->label);
        if (!label || strcmp(label, each->label) == 0)
            longest = MAX(longest, MAX(each->lengths.max, 1));
    }
    if (known->len == 0)
        return fail(error, "the recording has no spans, which are HTTP requests or traceEvents "
                           "'START label' and 'STOP label'; record with -e requests or --markers, "
                           "or add the program's own eventlog with --eventlog FILE");
    if (longest == 0)
        return fail(error, "there is no span '%s'; choose one of %s%s", label, known->str,
                    all->labels->len > LABELS_SHOWN_IN_ERROR
                        ? ", or another that 'report --json' lists"
                        : "");
    return fail(error, "no %sspan took %s; give --slower-than at most %s, which the longest took",
                label ? "such " : "", spell_time(shortest).text, spell_time(longest).text);
}

SpanFilter *span_filter_create(Recording *recording, const char *label, uint64_t shortest,
                               GError **error) {
    const SpanIndex *index = span_index_of(recording);
    SpanChoice choice = {recording, NULL, label, shortest};
    // The spans are in order of thread, so any that lack one come first.
    for (uint64_t i = 0; i < span_store_count(index->spans); i++) {
        Span span = span_store_at(index->spans, i);
        if (!span_is_chosen(&choice, &span))
            continue;
        if (!span.haskell_thread)
            log_notice("some spans do not say which thread they are of, so they select the samples "
                       "of every thread");
        return g_memdup2(&(SpanFilter){index, choice, ARRAY_OF(Span, NULL)}, sizeof(SpanFilter));
    }
    explain_no_span(recording, label, shortest, error);
    return NULL;
}

void span_filter_destroy(SpanFilter *filter) {
    if (!filter)
        return;
    g_array_unref(filter->found);
    g_free(filter);
}

// Where only some requests were followed, what lies in one stands for the like in the others. A
// request or a wait has that in its weight already.
uint64_t spans_weigh(const GArray *spans, const Sample *sample) {
    uint64_t least = spans->len ? UINT64_MAX : 0;
    FOR_EACH_ELEMENT (const Span, span, spans)
        least = MIN(least, sample->timing.length ? 1 : span->stride);
    return least;
}

uint64_t span_filter_weigh(const void *context, const Sample *sample) {
    const SpanFilter *filter = context;
    spans_chosen_at(filter->index, &filter->choice, sample, filter->found);
    return spans_weigh(filter->found, sample);
}
