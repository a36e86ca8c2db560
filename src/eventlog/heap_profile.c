// A heap profile (rts/ProfHeap.c, rts/eventlog/EventLog.c) is one HEAP_PROF_BEGIN, and then for
// each census a SAMPLE_BEGIN, a SAMPLE_STRING for each band, and a SAMPLE_END. By info table, a
// band's label is the address of a table that an IPE event describes.
#include "eventlog/heap_profile.h"

#include "profile/heap_topics.h"

enum { CODE_OF_CLOSURE_TYPE = 7, CODE_OF_INFO_TABLE = 8 };
// By module, description, type, cost centre, stack, retainer and biography. We use none.
#define FILTER_COUNT 7
// The strings of an IPE event: name, closure type, Haskell type, label, module and location.
#define INFO_TABLE_FIELDS 6
#define CLOSURE_TYPE_FIELD 1
// eventlog2html fails on a higher one.
#define LAST_CLOSURE_TYPE 64

void heap_profile_clear(HeapProfile *profile) {
    g_clear_pointer(&profile->defined, g_hash_table_unref);
}

bool heap_profile_takes(HeapBreakdown breakdown, const MetricSet *set) {
    return g_strcmp0(set->topic, breakdown == HEAP_BY_INFO_TABLE ? HEAP_HI_TOPIC : HEAP_HT_TOPIC) ==
           0;
}

static void begin(HeapProfile *profile, EventWriter *events) {
    profile->defined = g_hash_table_new(NULL, NULL);
    append_big_endian(events->payload, 0, 1);
    append_big_endian(events->payload, profile->interval, 8);
    append_big_endian(
        events->payload,
        profile->breakdown == HEAP_BY_INFO_TABLE ? CODE_OF_INFO_TABLE : CODE_OF_CLOSURE_TYPE, 4);
    for (int i = 0; i < FILTER_COUNT; i++)
        append_terminated(events->payload, "");
    event_writer_emit(events, EVENT_HEAP_PROFILE_BEGIN, 0);
}

// The band's text has the fields, with tabs between.
static void define_info_table(HeapProfile *profile, EventWriter *events, const Metric *band) {
    uint64_t address = g_ascii_strtoull(or_empty(band->name), NULL, 16);
    if (!g_hash_table_add(profile->defined, as_key(address)))
        return;
    g_auto(GStrv) fields = g_strsplit(or_empty(band->text), "\t", INFO_TABLE_FIELDS);
    append_big_endian(events->payload, address, 8);
    for (guint i = 0; i < INFO_TABLE_FIELDS; i++) {
        const char *field = i < g_strv_length(fields) ? fields[i] : "";
        if (i == CLOSURE_TYPE_FIELD &&
            !g_ascii_string_to_unsigned(field, 10, 0, LAST_CLOSURE_TYPE, NULL, NULL))
            field = "0";
        append_terminated(events->payload, field);
    }
    event_writer_emit(events, EVENT_INFO_TABLE, 0);
}

void heap_profile_write(HeapProfile *profile, EventWriter *events, const MetricSet *census) {
    if (!profile->defined)
        begin(profile, events);
    for (guint i = 0; profile->breakdown == HEAP_BY_INFO_TABLE && i < census->rows->len; i++)
        define_info_table(profile, events, &g_array_index(census->rows, Metric, i));
    uint64_t time = MAX(census->time, 1); // eventlog2html passes over a census at time 0
    append_big_endian(events->payload, profile->censuses, 8);
    event_writer_emit(events, EVENT_CENSUS_BEGIN, time);
    FOR_EACH_ELEMENT (const Metric, band, census->rows) {
        append_big_endian(events->payload, 0, 1);
        append_big_endian(events->payload, band->value, 8);
        append_terminated(events->payload, or_empty(band->name));
        event_writer_emit(events, EVENT_CENSUS_BAND, time);
    }
    append_big_endian(events->payload, profile->censuses++, 8);
    event_writer_emit(events, EVENT_CENSUS_END, time);
}
