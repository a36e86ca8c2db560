#include "heap/census.h"

#include "names/wait_reason.h"
#include "profile/heap_topics.h"
#include "rts/closure_names.h"

#define MAX_BANDS 200
#define MAX_INFO_TABLE_BANDS 500

const Frame *heap_census_frame(const HeapCensus *census, uint32_t label) {
    return &heap_labels_at(census->labels, label)->frame;
}

static const Frame *frame_of_row(const HeapCensus *census, const CensusRow *row) {
    return heap_census_frame(census, heap_labels_of_kind(census->labels, row->kind->index)->label);
}

static Text or_else(Text text, const char *otherwise) {
    return text ? text_ref(text) : text_new(otherwise);
}

static Text key_of(const HeapCensus *census, const HeapKind *kind, CensusKey key) {
    const KindName *name = heap_labels_of_kind(census->labels, kind->index);
    const Frame *frame = heap_census_frame(census, name->label);
    const char *unknown = frame->kind == FRAME_RUNTIME ? "(runtime)" : "(unknown)";
    bool is_compacted = kind->role == KIND_COMPACTED; // GHC counts a region as one object
    switch (key) {
    case CENSUS_BY_CLOSURE:
        return text_new(closure_family_name(kind->info.type));
    case CENSUS_BY_MODULE:
        return or_else(frame->module, unknown);
    case CENSUS_BY_PACKAGE:
        return or_else(frame->package, unknown);
    case CENSUS_BY_TYPE:
        return or_else(name->type, unknown);
    case CENSUS_BY_SOURCE:
        return or_else(name->source, unknown);
    case CENSUS_AS_HT:
        return text_new(is_compacted ? closure_type_name(TYPE_COMPACT_NFDATA)
                        : kind->name ? kind->name
                                     : closure_type_name(kind->info.type));
    case CENSUS_AS_HI:
        return text_format("0x%" PRIx64,
                           closure_profile_address(is_compacted ? kind->detail : kind->code));
    default:
        return text_ref(frame->name);
    }
}

static void row_clear(void *row) {
    text_unref(((CensusRow *)row)->name);
}

static int compare_rows(const void *left, const void *right) {
    const CensusRow *a = left;
    const CensusRow *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : g_strcmp0(a->name, b->name);
}

GArray *heap_census_rows(const HeapCensus *census, CensusKey key) {
    GArray *rows = g_array_new(false, false, sizeof(CensusRow));
    g_array_set_clear_func(rows, row_clear);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL); // of the rows, from 1
    FOR_EACH (const HeapKind *, kind, census->snapshot->live.kinds->all) {
        if (kind->objects == 0)
            continue;
        g_auto(Text) name = key_of(census, kind, key);
        if (!g_hash_table_contains(numbers, name)) {
            CensusRow row = {text_ref(name), .kind = kind};
            g_array_append_val(rows, row);
            g_hash_table_insert(numbers, (void *)name, as_key(rows->len));
        }
        CensusRow *row = &g_array_index(rows, CensusRow,
                                        GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name)) - 1);
        row->bytes += kind->words * WORD;
        if (key >= CENSUS_AS_HT && kind->role == KIND_COMPACTED)
            continue;
        row->objects += kind->objects;
        row->kind = kind->words > row->kind->words ? kind : row->kind;
    }
    g_array_sort(rows, compare_rows);
    return rows;
}

MetricSet heap_census_figures(const HeapCensus *census, uint64_t time) {
    const HeapSnapshot *snapshot = census->snapshot;
    const LiveTotals *live = &snapshot->live.totals;
    const MemoryParts *parts = &snapshot->parts;
    const Metric rows[] = {
        {HEAP_LIVE, live->live},
        {HEAP_OBJECTS, live->objects},
        {HEAP_PAUSE, snapshot->pause},
        {HEAP_LONGEST_PAUSE, snapshot->longest_pause},
        {HEAP_STOPS, snapshot->stops},
        {HEAP_SHORT_PAUSE, !snapshot->full_stop_reason, snapshot->full_stop_reason},
        {HEAP_UNFOLLOWED, live->unfollowed},
        {HEAP_MAY_BE_SHORT, !!snapshot->doubt, snapshot->doubt},
        {HEAP_PINNED_LIVE, live->pinned_live},
        {HEAP_PINNED_AS_PROFILED, live->pinned_as_profiled},
        {HEAP_SLICED_BUFFERS, live->sliced_buffers},
        {HEAP_SLICED_USED, live->sliced_used},
        {HEAP_STACKS, live->stacks},
        {HEAP_DEADLOCKED, live->deadlocked},
        {HEAP_IN_REGISTERS, live->in_registers},
        {HEAP_CALL_STACKS, census->labels->call_stack_bytes},
        {HEAP_LIVE_FINALIZERS, live->live_finalizers},
        {HEAP_PENDING_FINALIZERS, live->pending_finalizers},
        {HEAP_PENDING_FINALIZER_BYTES, live->pending_finalizer_bytes},
        {HEAP_NURSERY, parts->nursery},
        {HEAP_GARBAGE, parts->garbage},
        {HEAP_PINNED_WASTE, parts->pinned_waste},
    };
    const Metric measured[] = {{HEAP_FREE, parts->free},
                               {HEAP_FOREIGN, parts->foreign},
                               {HEAP_FILES, parts->files},
                               {HEAP_RESIDENT, parts->resident}};
    MetricSet set = metric_set_make(HEAP_TOPIC, census->process, time);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        metric_set_add(&set, rows[i].name, rows[i].value, rows[i].text);
    for (size_t i = 0; parts->is_measured && i < G_N_ELEMENTS(measured); i++)
        metric_set_add(&set, measured[i].name, measured[i].value, NULL);
    if (parts->given_back)
        metric_set_add(&set, HEAP_GIVEN_BACK, parts->given_back, NULL);
    return set;
}

static void add_unless_zero(MetricSet *set, const char *name, uint64_t value, const char *text) {
    if (value > 0)
        metric_set_add(set, name, value, text);
}

MetricSet heap_census_threads(const HeapCensus *census, uint64_t time) {
    const LiveTotals *live = &census->snapshot->live.totals;
    MetricSet set = metric_set_make(HEAP_THREADS_TOPIC, census->process, time);
    uint64_t counts[THREAD_STATE_COUNT];
    memcpy(counts, live->threads, sizeof counts);
    for (const WaitingCode *own = live->on_mvars;
         own < live->on_mvars + MAX_WAITING_CODES && own->code; own++) {
        counts[THREAD_MVAR] -= own->threads;
        counts[wait_reason_refine(census->labels->symbolizer, census->labels->map, THREAD_MVAR,
                                  own->code, &(Sample){0})] += own->threads;
    }
    for (ThreadState state = 0; state < THREAD_STATE_COUNT; state++)
        add_unless_zero(&set, thread_state_name(state), counts[state], NULL);
    add_unless_zero(&set, HEAP_DEADLOCKED_THREADS, live->deadlocked_threads, NULL);
    add_unless_zero(&set, HEAP_FINISHED_THREADS, live->finished_threads, NULL);
    return set;
}

// The strings of the eventlog's description of an info table, with tabs between.
static char *describe_info_table(const HeapCensus *census, const CensusRow *row) {
    const KindName *name = heap_labels_of_kind(census->labels, row->kind->index);
    const Frame *frame = frame_of_row(census, row);
    g_autofree char *type = g_strdup_printf("%u", row->kind->info.type);
    const char *fields[] = {frame->name,   type,          name->type,
                            name->binding, frame->module, name->source};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autofree char *field = g_strdelimit(g_strdup(or_empty(fields[i])), "\t", ' ');
        g_string_append_printf(text, "%s%s", i ? "\t" : "", field);
    }
    return g_string_free(text, false);
}

static void send_bands(const HeapCensus *census, const Sink *sink, uint64_t time, const char *topic,
                       CensusKey key) {
    g_autoptr(GArray) rows = heap_census_rows(census, key);
    g_auto(MetricSet) set = metric_set_make(topic, census->process, time);
    bool counts_objects = strcmp(topic, HEAP_OBJECTS_TOPIC) == 0;
    guint most = key == CENSUS_AS_HT   ? G_MAXUINT
                 : key == CENSUS_AS_HI ? MAX_INFO_TABLE_BANDS
                                       : MAX_BANDS;
    uint64_t rest = 0;
    for (guint i = 0; i < rows->len; i++) {
        const CensusRow *row = &g_array_index(rows, CensusRow, i);
        uint64_t value = counts_objects ? row->objects : row->bytes;
        g_autofree char *table =
            key == CENSUS_AS_HI && i < most ? describe_info_table(census, row) : NULL;
        if (i < most)
            metric_set_add(&set, row->name, value,
                           key == CENSUS_BY_NAME && !counts_objects
                               ? frame_of_row(census, row)->package
                               : table);
        else
            rest += value;
    }
    if (key == CENSUS_AS_HI)
        add_unless_zero(&set, "0x0", rest, HEAP_OTHER "\t0\t\t\t\t");
    else
        add_unless_zero(&set, HEAP_OTHER, rest, NULL);
    sink->metrics(sink->context, &set);
}

typedef struct {
    const HeapCensus *census;
    const Sink *sink;
    Sample sample;
} Sender;

static void send_retainer(void *context, const Retainer *const *path, size_t depth) {
    Sender *sender = context;
    if (path[depth - 1]->own_objects == 0)
        return;
    Symbolizer *symbolizer = sender->census->labels->symbolizer;
    const Location *stack[2 * (MAX_RETAINER_DEPTH + 1)];
    size_t count = 0;
    for (size_t i = 0; i < depth; i++) {
        g_autofree char *field = retainer_field_name(path[i]);
        g_auto(Text) name = text_new(field);
        if (name)
            stack[count++] = symbolizer_named_location(
                symbolizer, &(Frame){name, .kind = FRAME_PSEUDO, .quality = NAME_EXACT});
        stack[count++] = symbolizer_named_location(
            symbolizer, heap_census_frame(sender->census, path[i]->label));
    }
    Sample sample = sender->sample;
    sample.weight = path[depth - 1]->own_bytes;
    sample.count = path[depth - 1]->own_objects;
    sample.stack = stack;
    sample.depth = count;
    sender->sink->sample(sender->sink->context, &sample);
}

void heap_census_send(const HeapCensus *census, const Sink *sink, uint32_t event, uint64_t time) {
    if (sink->metrics) {
        g_auto(MetricSet) figures = heap_census_figures(census, time);
        g_auto(MetricSet) threads = heap_census_threads(census, time);
        sink->metrics(sink->context, &figures);
        sink->metrics(sink->context, &threads);
        send_bands(census, sink, time, HEAP_BANDS_TOPIC, CENSUS_BY_NAME);
        send_bands(census, sink, time, HEAP_OBJECTS_TOPIC, CENSUS_BY_NAME);
        send_bands(census, sink, time, HEAP_HT_TOPIC, CENSUS_AS_HT);
        send_bands(census, sink, time, HEAP_HI_TOPIC, CENSUS_AS_HI);
    }
    Sender sender = {census,
                     sink,
                     {time, .process = census->process, .os_thread = census->process->pid,
                      .capability = NO_CAPABILITY, .event = event,
                      .status = census->snapshot->doubt ? STACK_TRUNCATED : STACK_WHOLE}};
    if (census->retainers) {
        retainers_visit(census->retainers, send_retainer, &sender);
        return;
    }
    g_autoptr(GArray) rows = heap_census_rows(census, CENSUS_BY_NAME);
    for (guint i = 0; i < rows->len; i++) {
        const CensusRow *row = &g_array_index(rows, CensusRow, i);
        Retainer band = {heap_labels_of_kind(census->labels, row->kind->index)->label, row->bytes,
                         row->objects};
        send_retainer(&sender, &(const Retainer *){&band}, 1);
    }
}
