#include "analysis/spans/span_index.h"

#include "analysis/spans/span_pairing.h"
#include "profile/event_traits.h"

// It lasts at least a moment past its end, so that its own sample lies in it.
static Span span_of_sample(const Sample *sample, const SpanName *name) {
    const Timing *timing = &sample->timing;
    uint64_t after = MAX(timing->after, 1);
    return (Span){sample->time - MIN(timing->length - timing->unread, sample->time),
                  sample->time + after,
                  timing->length,
                  timing->unread,
                  name,
                  sample->process,
                  sample->haskell_thread ? (uint32_t)sample->haskell_thread : NO_THREAD,
                  (uint16_t)CLAMP(sample_stride(sample), 1, UINT16_MAX),
                  timing->flags & TIMING_UNFINISHED ? SPAN_WITHOUT_STOP : SPAN_WHOLE,
                  (uint8_t)timing->flags,
                  after & ((UINT64_C(1) << 56) - 1)};
}

static Text leaf_of(const Sample *sample) {
    return location_innermost(sample->stack[sample->depth - 1])->name;
}

static Span span_of_request(SpanStore *store, const Sample *sample) {
    Span span = span_of_sample(
        sample, span_store_name(store, SPAN_OF_REQUEST, sample->stack[0]->frames[0].name));
    span.status = span_store_status(store, leaf_of(sample));
    if (!sample->timing.length) {
        span.extent = SPAN_NOT_TIMED;
        span.length = sample->count;
    }
    return span;
}

static void add_request(void *store, const Sample *sample) {
    Span span = span_of_request(store, sample);
    span_store_add(store, &span);
}

static void add_wait(void *store, const Sample *sample) {
    g_auto(Text) name = text_unbracketed(leaf_of(sample));
    Span span = span_of_sample(sample, span_store_name(store, SPAN_OF_WAIT, name));
    span_store_add(store, &span);
}

static void index_destroy(void *pointer) {
    SpanIndex *index = pointer;
    span_store_destroy(index->spans);
    span_store_destroy(index->waits);
    g_free(index);
}

const SpanIndex *span_index_of(Recording *recording) {
    if (recording->span_index)
        return recording->span_index;
    const ProfileInfo *info = &recording->info;
    SpanIndex *index = g_new(SpanIndex, 1);
    *index = (SpanIndex){span_store_create(), span_store_create(),
                         profile_info_find(info, EVENT_REQUESTS)};
    if (index->requests_event < info->event_count)
        recording_replay(recording, index->requests_event, &(Sink){index->spans, add_request});
    else
        index->requests_event = UINT32_MAX;
    index->has_gaps = spans_pair(recording, index->spans);
    span_store_finish(index->spans);
    if (profile_info_find(info, EVENT_IO) < info->event_count)
        recording_replay(recording, profile_info_find(info, EVENT_IO),
                         &(Sink){index->waits, add_wait});
    span_store_finish(index->waits);
    recording->span_index_destroy = index_destroy;
    return recording->span_index = index;
}

void span_index_find(const SpanIndex *index, const Sample *sample, GArray *out) {
    if (sample->event == index->requests_event)
        g_array_append_vals(out, (Span[]){span_of_request(index->spans, sample)}, 1);
    else
        span_store_find(index->spans, sample->process, sample->haskell_thread, sample->time, out);
}
