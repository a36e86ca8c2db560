#include "eventlog/recording_writer.h"

#include "eventlog/records.h"
#include "eventlog/stack_codec.h"

// Past this, definitions are forgotten, and written again when next used.
#define MAX_REMEMBERED 500000

struct RecordingWriter {
    EventWriter *events;
    StandardWriter *standard;
    uint32_t event_count;
    bool omits_own_records;
    GHashTable *defined;
    StackHistory histories[MAX_EVENTS]; // so that each event can be read without the others
    GByteArray *sample;
    GByteArray *record;
};

static void append_head(GByteArray *payload, unsigned kind) {
    append_bytes(payload, RECORD_MAGIC, RECORD_MAGIC_BYTES);
    append_big_endian(payload, RECORD_VERSION, 1);
    append_big_endian(payload, kind, 1);
}

static void emit(RecordingWriter *writer, RecordKind kind, uint64_t time, GByteArray *record) {
    for (size_t done = 0; !writer->omits_own_records && done < record->len;) {
        size_t size = MIN(record->len - done, MAX_PAYLOAD_BYTES - RECORD_HEAD_BYTES);
        GByteArray *payload = writer->events->payload;
        append_head(payload, kind | (done + size < record->len ? RECORD_CONTINUES : 0U));
        append_bytes(payload, record->data + done, size);
        event_writer_emit(writer->events, EVENT_USER_BINARY, time);
        done += size;
    }
    g_byte_array_set_size(record, 0);
}

RecordingWriter *recording_writer_create(EventWriter *events, const ProfileInfo *info,
                                         RecordingStyle style) {
    RecordingWriter *writer = g_new0(RecordingWriter, 1);
    writer->events = events;
    writer->standard = standard_writer_create(events, info, style);
    writer->omits_own_records = style.omits_own_records;
    writer->defined = g_hash_table_new(NULL, NULL);
    writer->sample = g_byte_array_new();
    writer->record = g_byte_array_new();

    for (uint32_t i = 0; i < info->event_count; i++) {
        append_counted(writer->record, info->events[i].name);
        append_varint(writer->record, info->events[i].unit);
        append_varint(writer->record, info->events[i].period);
        if (i == 0) {
            append_varint(writer->record, info->wall_start);
            append_counted(writer->record, info->sampler);
            append_counted(writer->record, info->target);
        }
        append_varint(writer->record, info->events[i].interval);
        emit(writer, i == 0 ? RECORD_INFO : RECORD_FURTHER_EVENT, 0, writer->record);
    }
    writer->event_count = info->event_count;
    return writer;
}

void recording_writer_destroy(RecordingWriter *writer) {
    if (!writer)
        return;
    standard_writer_destroy(writer->standard);
    g_hash_table_unref(writer->defined);
    for (size_t i = 0; i < MAX_EVENTS; i++)
        stack_history_clear(&writer->histories[i]);

    g_byte_array_unref(writer->sample);
    g_byte_array_unref(writer->record);
    g_free(writer);
}

static void *definition_key(RecordKind kind, uint32_t id, bool variant) {
    return as_key((uint64_t)id << 4 | (uint64_t)kind << 1 | variant);
}

static void define_file(RecordingWriter *writer, const CodeFile *file) {
    if (!g_hash_table_add(writer->defined, definition_key(RECORD_FILE, file->id, false)))
        return;
    append_varint(writer->record, file->id);
    append_counted(writer->record, file->name);
    append_counted(writer->record, file->path);
    append_counted(writer->record, file->build_id);
    emit(writer, RECORD_FILE, 0, writer->record);
}

static void append_frame(GByteArray *out, const Frame *frame) {
    append_counted(out, frame->name);
    append_counted(out, frame->module);
    append_counted(out, frame->package);
    append_counted(out, frame->symbol);
    append_counted(out, frame->source);
    append_varint(out, frame->line);
    append_varint(out, frame->column);
    append_varint(out, frame->kind);
    append_varint(out, frame->quality);
}

static void write_location(RecordingWriter *writer, const Location *location) {
    if (location->file)
        define_file(writer, location->file);
    uint32_t count = MIN(location->frame_count, MAX_INLINED_FRAMES);
    append_varint(writer->record, location->id);
    append_varint(writer->record, location->file ? location->file->id : 0);
    append_varint(writer->record, location->offset);
    append_varint(writer->record, location->procedure);
    append_varint(writer->record, location->is_stg);
    append_varint(writer->record, location->role);
    append_varint(writer->record, count);
    for (uint32_t i = 0; i < count; i++)
        append_frame(writer->record, &location->frames[i]);
    if (location->is_inferred)
        append_varint(writer->record, true);
    emit(writer, RECORD_LOCATION, 0, writer->record);
}

static void define_location(void *context, const Location *location) {
    RecordingWriter *writer = context;
    if (g_hash_table_add(writer->defined, definition_key(RECORD_LOCATION, location->id, false)))
        write_location(writer, location);
}

static void on_renamed(void *context, const Location *location) {
    RecordingWriter *writer = context;
    if (g_hash_table_contains(writer->defined,
                              definition_key(RECORD_LOCATION, location->id, false)))
        write_location(writer, location);
}

// Again once it is known to be a Haskell program.
static void define_process(RecordingWriter *writer, const SampledProcess *process) {
    if (!g_hash_table_add(writer->defined,
                          definition_key(RECORD_PROCESS, process->id, process->runtime)))
        return;
    append_varint(writer->record, process->id);
    append_varint(writer->record, process->pid);
    append_counted(writer->record, process->name);
    append_counted(writer->record, process->command);
    append_counted(writer->record, process->runtime);
    append_counted(writer->record, process->container);
    emit(writer, RECORD_PROCESS, 0, writer->record);
    standard_writer_process(writer->standard, process);
}

void recording_writer_add(RecordingWriter *writer, const Sample *sample) {
    if (g_hash_table_size(writer->defined) > MAX_REMEMBERED)
        g_hash_table_remove_all(writer->defined);
    define_process(writer, sample->process);
    if (sample->thunk)
        define_location(writer, sample->thunk);
    GByteArray *out = writer->sample;
    if (sample->event > 0)
        append_varint(out, sample->event);
    append_varint(out, sample->process->id);
    append_varint(out, sample->weight);
    append_varint(out, sample->os_thread);
    append_varint(out, (uint32_t)(sample->capability + 1));
    append_varint(out, sample->haskell_thread);
    append_counted(out, sample->label);
    append_varint(out, sample->activity);
    append_varint(out, sample->status);
    stack_encode(&writer->histories[sample->event], sample, out, define_location, writer);
    const Timing *timing = &sample->timing;
    if (sample->broken_reason || sample->count || sample->waits_for || sample->thunk ||
        timing->length) {
        append_varint(out, sample->broken_reason);
        append_varint(out, sample->count);
        append_varint(out, sample->waits_for);
        append_varint(out, sample->thunk ? sample->thunk->id : 0);
    }
    if (timing->length) {
        append_varint(out, timing->length);
        append_varint(out, timing->unread);
        append_varint(out, timing->after);
        append_varint(out, timing->flags);
    }
    emit(writer, sample->event == 0 ? RECORD_SAMPLE : RECORD_FURTHER_SAMPLE, sample->time, out);
    standard_writer_sample(writer->standard, sample);
}

void recording_writer_stack(RecordingWriter *writer, const Sample *sample,
                            const ShownStack *shown) {
    standard_writer_stack(writer->standard, sample, shown);
}

// A standard stack cannot say which event it is of, so only the first event gets them.
static void on_sample(void *context, const Sample *sample) {
    RecordingWriter *writer = context;
    recording_writer_add(writer, sample);
    if (sample->event == 0)
        standard_writer_weighted_stack(writer->standard, sample);
}

// 0 if there is none.
static uint32_t defined_process(RecordingWriter *writer, const SampledProcess *process) {
    if (process)
        define_process(writer, process);
    return process ? process->id : 0;
}

// The standard event has no room for a process or thread, so a record just before it names them.
static void on_marker(void *context, const Marker *marker) {
    RecordingWriter *writer = context;
    uint32_t process = defined_process(writer, marker->process);
    GByteArray *payload = writer->events->payload;
    if ((marker->process || marker->haskell_thread) && !writer->omits_own_records) {
        append_head(payload, RECORD_MARKER_SOURCE);
        append_varint(payload, process);
        append_varint(payload, marker->haskell_thread);
        standard_writer_at_marker(writer->standard, marker, EVENT_USER_BINARY);
    }
    append_bytes(payload, or_empty(marker->text), strlen(or_empty(marker->text)));
    standard_writer_at_marker(writer->standard, marker,
                              marker->is_message ? EVENT_USER_MESSAGE : EVENT_USER_MARKER);
}

void recording_writer_pause(RecordingWriter *writer, const GcPause *pause) {
    append_varint(writer->record, defined_process(writer, pause->process));
    append_varint(writer->record, pause->end - pause->start);
    append_varint(writer->record, (uint32_t)(pause->generation + 1));
    emit(writer, RECORD_PAUSE, pause->start, writer->record);
    standard_writer_pause(writer->standard, pause);
}

static void on_metrics(void *context, const MetricSet *set) {
    RecordingWriter *writer = context;
    define_process(writer, set->process);
    append_varint(writer->record, set->process->id);
    append_counted(writer->record, set->topic);
    append_varint(writer->record, set->rows->len);
    FOR_EACH_ELEMENT (const Metric, metric, set->rows) {
        append_counted(writer->record, metric->name);
        append_varint(writer->record, metric->value);
        append_counted(writer->record, metric->text);
    }
    emit(writer, RECORD_METRICS, set->time, writer->record);
    standard_writer_metrics(writer->standard, set);
}

static void on_figures(void *context, const RuntimeFigures *figures) {
    RecordingWriter *writer = context;
    define_process(writer, figures->process);
    append_varint(writer->record, figures->process->id);
    append_varint(writer->record, FIGURE_COUNT);
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        append_varint(writer->record, figures->values[i]);
    append_varint(writer->record, figures->generation_count);
    for (size_t i = 0; i < figures->generation_count; i++)
        append_varint(writer->record, figures->collections[i]);
    emit(writer, RECORD_FIGURES, figures->time, writer->record);
    standard_writer_figures(writer->standard, figures);
}

Sink recording_writer_sink(RecordingWriter *writer) {
    return (Sink){writer, on_sample, on_marker, on_figures, on_renamed, on_metrics};
}

void recording_writer_label(RecordingWriter *writer, uint64_t thread, Text label) {
    standard_writer_label(writer->standard, thread, label);
}

void recording_writer_progress(RecordingWriter *writer, uint64_t time, const Losses *lost) {
    standard_writer_advance(writer->standard, time);
    append_varint(writer->record, lost->by_event[0]);
    append_varint(writer->record, writer->event_count - 1);
    for (uint32_t i = 1; i < writer->event_count; i++)
        append_varint(writer->record, lost->by_event[i]);
    emit(writer, RECORD_PROGRESS, time, writer->record);
}

void recording_writer_finish(RecordingWriter *writer, uint64_t time, const Losses *lost) {
    recording_writer_progress(writer, time, lost);
    standard_writer_finish(writer->standard, time);
    event_writer_end_log(writer->events);
}
