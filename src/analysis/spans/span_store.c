#include "analysis/spans/span_store.h"

#include "base/sorter.h"
#include "profile/io_frames.h"

#define MAX_STATUSES 16
#define SPANS_IN_BLOCK (SPILL_BLOCK_BYTES / sizeof(Span))

// The fields that spans are sorted by.
typedef struct {
    uint64_t start;
    uintptr_t process;
    uint32_t thread;
} Place;

struct SpanStore {
    GHashTable *names[SPAN_KIND_COUNT]; // by Text
    uint32_t name_count;
    GPtrArray *statuses; // frames and texts, in turn
    Sorter *sorter;
    Spill *spans;
    // For each span, how many come up to and including the nearest earlier one of its thread that
    // ends later; or 0. If a span is over by some time, so are all in between.
    Spill *outlasting;
    GArray *block_starts; // the Place of each block's first span
    bool has_unknown_thread;
    bool has_unknown_process;
};

static Place place_of(const Span *span) {
    return (Place){span->start, (uintptr_t)span->process, span->haskell_thread};
}

static bool is_same_thread(Place a, Place b) {
    return a.thread == b.thread && a.process == b.process;
}

static int compare_places(Place a, Place b) {
    return a.thread != b.thread     ? COMPARE(a.thread, b.thread)
           : a.process != b.process ? COMPARE(a.process, b.process)
                                    : COMPARE(a.start, b.start);
}

// Of two that start together, the longer holds the other.
static int compare_spans(const void *a, const void *b) {
    int order = compare_places(place_of(a), place_of(b));
    return order ? order : COMPARE(((const Span *)b)->end, ((const Span *)a)->end);
}

SpanStore *span_store_create(void) {
    SpanStore *store = g_new0(SpanStore, 1);
    for (int kind = 0; kind < SPAN_KIND_COUNT; kind++)
        store->names[kind] = g_hash_table_new_full(NULL, NULL, text_destroy, g_free);
    store->statuses = g_ptr_array_new_with_free_func(text_destroy);
    store->sorter = sorter_create(sizeof(Span), compare_spans);
    store->outlasting = spill_create();
    store->block_starts = ARRAY_OF(Place, NULL);
    g_auto(Text) first = text_new(FRAME_NO_STATUS);
    span_store_status(store, first);
    return store;
}

void span_store_destroy(SpanStore *store) {
    for (int kind = 0; kind < SPAN_KIND_COUNT; kind++)
        g_hash_table_unref(store->names[kind]);
    g_ptr_array_unref(store->statuses);
    sorter_destroy(store->sorter);
    spill_destroy(store->spans);
    spill_destroy(store->outlasting);
    g_array_unref(store->block_starts);
    g_free(store);
}

const SpanName *span_store_name(SpanStore *store, SpanKind kind, Text text) {
    SpanName *name = g_hash_table_lookup(store->names[kind], text);
    if (name)
        return name;
    g_auto(Text) own = store->name_count < MAX_SPAN_NAMES ? text_ref(text) : text_new(OTHER_SPANS);
    if ((name = g_hash_table_lookup(store->names[kind], own)))
        return name;
    name = g_new(SpanName, 1);
    *name = (SpanName){text_ref(own), kind, store->name_count++};
    g_hash_table_insert(store->names[kind], (void *)own, name);
    return name;
}

uint8_t span_store_status(SpanStore *store, Text frame) {
    guint at = 0;
    while (at < store->statuses->len && store->statuses->pdata[at] != frame)
        at += 2;
    if (at == store->statuses->len && at < 2 * MAX_STATUSES) {
        g_ptr_array_add(store->statuses, (void *)text_ref(frame));
        g_ptr_array_add(store->statuses, (void *)text_unbracketed(frame));
    }
    return (uint8_t)(at / 2 % MAX_STATUSES);
}

Text span_store_status_text(const SpanStore *store, uint8_t status) {
    return store->statuses->pdata[2 * status + 1];
}

void span_store_add(SpanStore *store, const Span *span) {
    store->has_unknown_thread |= !span->haskell_thread;
    store->has_unknown_process |= !span->process;
    sorter_add(store->sorter, span);
}

uint64_t span_store_count(const SpanStore *store) {
    return spill_size(store->spans) / sizeof(Span);
}

Span span_store_at(const SpanStore *store, uint64_t index) {
    Span span;
    spill_read(store->spans, index * sizeof span, &span, sizeof span);
    return span;
}

static uint64_t outlasting(const SpanStore *store, uint64_t index) {
    uint64_t count;
    spill_read(store->outlasting, index * sizeof count, &count, sizeof count);
    return count;
}

void span_store_finish(SpanStore *store) {
    store->spans = sorter_finish(g_steal_pointer(&store->sorter));
    Place previous = {0};
    for (uint64_t i = 0; i < span_store_count(store); i++) {
        Span span = span_store_at(store, i);
        uint64_t count = is_same_thread(place_of(&span), previous) ? i : 0;
        while (count > 0 && span_store_at(store, count - 1).end <= span.end)
            count = outlasting(store, count - 1);
        spill_append(store->outlasting, &count, sizeof count);
        previous = place_of(&span);
        if (i % SPANS_IN_BLOCK == 0)
            g_array_append_val(store->block_starts, previous);
    }
}

static Place place_at(const SpanStore *store, uint64_t index) {
    if (index % SPANS_IN_BLOCK == 0)
        return g_array_index(store->block_starts, Place, index / SPANS_IN_BLOCK);
    Span span = span_store_at(store, index);
    return place_of(&span);
}

// The steps are powers of two, so all but the last few land on the start of a block, which is in
// memory.
static uint64_t count_up_to(const SpanStore *store, Place wanted) {
    uint64_t count = span_store_count(store);
    if (count == 0 || compare_places(place_at(store, 0), wanted) > 0)
        return 0;
    uint64_t last = 0;
    for (uint64_t step = UINT64_C(1) << g_bit_storage(count); step > 0; step /= 2) {
        if (last + step < count && compare_places(place_at(store, last + step), wanted) <= 0)
            last += step;
    }
    return last + 1;
}

static void find_at(const SpanStore *store, Place place, GArray *out) {
    for (uint64_t count = count_up_to(store, place); count > 0;) {
        Span span = span_store_at(store, count - 1);
        if (!is_same_thread(place_of(&span), place))
            return;
        if (place.start < span.end)
            g_array_append_val(out, span);
        count = place.start < span.end ? count - 1 : outlasting(store, count - 1);
    }
}

void span_store_find(const SpanStore *store, const SampledProcess *process, uint64_t thread,
                     uint64_t time, GArray *out) {
    G_STATIC_ASSERT(SPILL_BLOCK_BYTES % sizeof(Span) == 0);
    for (int lacks_thread = !thread; lacks_thread <= store->has_unknown_thread; lacks_thread++) {
        for (int lacks_process = !process; lacks_process <= store->has_unknown_process;
             lacks_process++)
            find_at(store,
                    (Place){time, lacks_process ? 0 : (uintptr_t)process,
                            lacks_thread ? 0 : (uint32_t)thread},
                    out);
    }
}
