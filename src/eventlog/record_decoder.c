// Reads our own records. A later version may add kinds, and fields at the end of a record.
#include "eventlog/decoder.h"
#include "eventlog/records.h"
#include "eventlog/stack_codec.h"

typedef struct {
    SampleDecoder decoder;
    bool has_info;
    Checker *checker;
    GByteArray *parts;
    bool is_between_parts;
    StackHistory history;
    GPtrArray *stacks[STACK_SLOTS]; // the history's ids, looked up
    Text label;
} RecordDecoder;

static Text read_text(Cursor *cursor) {
    Bytes bytes = cursor_counted(cursor);
    return text_from_bytes(bytes.data, bytes.size);
}

static uint32_t read_u32(Cursor *cursor) {
    return (uint32_t)cursor_varint(cursor);
}

// A value that only a later version knows reads as the first.
static uint32_t read_enum(Cursor *cursor, uint32_t count) {
    uint64_t value = cursor_varint(cursor);
    return value < count ? (uint32_t)value : 0;
}

// Returns the kind of the record that `event` completes, or 0.
static unsigned assemble(RecordDecoder *self, const LogEvent *event, Cursor *out) {
    unsigned kind = record_kind(event);
    Bytes part = record_fields(event);
    *out = cursor_over(part);
    if (!self->is_between_parts && !(kind & RECORD_CONTINUES))
        return kind;
    if (!self->is_between_parts)
        g_byte_array_set_size(self->parts, 0);
    if (self->parts->len < MAX_RECORD_BYTES)
        append_bytes(self->parts, part.data, part.size);
    *out = cursor_over(bytes_of_array(self->parts));
    self->is_between_parts = kind & RECORD_CONTINUES;
    return self->is_between_parts ? 0 : kind;
}

static void read_info(ProfileInfo *info, Cursor *cursor) {
    profile_info_clear(info);
    info->event_count = 1;
    info->events[0].name = read_text(cursor);
    info->events[0].unit = read_enum(cursor, UNIT_COUNT);
    info->events[0].period = cursor_varint(cursor);
    info->wall_start = cursor_varint(cursor);
    info->sampler = read_text(cursor);
    info->target = read_text(cursor);
    info->events[0].interval = cursor_varint(cursor);
}

static void read_further_event(ProfileInfo *info, Cursor *cursor) {
    if (info->event_count == 0 || info->event_count == MAX_EVENTS)
        return;
    EventInfo *event = &info->events[info->event_count++];
    event->name = read_text(cursor);
    event->unit = read_enum(cursor, UNIT_COUNT);
    event->period = cursor_varint(cursor);
    event->interval = cursor_varint(cursor);
}

// A later definition of a file or a process replaces the earlier one in place, since others point
// to it.
static void read_file(Recording *recording, Cursor *cursor) {
    uint32_t id = read_u32(cursor);
    CodeFile *file = table_slot(recording->files, as_key(id), sizeof *file);
    file->id = id;
    text_replace(&file->name, read_text(cursor));
    text_replace(&file->path, read_text(cursor));
    text_replace(&file->build_id, read_text(cursor));
}

static void read_process(Recording *recording, Cursor *cursor) {
    uint32_t id = read_u32(cursor);
    SampledProcess *process = table_slot(recording->processes, as_key(id), sizeof *process);
    process->id = id;
    process->pid = read_u32(cursor);
    text_replace(&process->name, read_text(cursor));
    text_replace(&process->command, read_text(cursor));
    text_replace(&process->runtime, read_text(cursor));
    text_replace(&process->container, read_text(cursor));
}

static Frame read_frame(Cursor *cursor) {
    Frame frame = {read_text(cursor)};
    if (!frame.name)
        frame.name = text_new("?");
    frame.module = read_text(cursor);
    frame.package = read_text(cursor);
    frame.symbol = read_text(cursor);
    frame.source = read_text(cursor);
    frame.line = read_u32(cursor);
    frame.column = read_u32(cursor);
    frame.kind = read_enum(cursor, FRAME_KIND_COUNT);
    frame.quality = read_enum(cursor, NAME_QUALITY_COUNT);
    return frame;
}

static void read_location(Recording *recording, Cursor *cursor) {
    g_autoptr(Location) location = g_new0(Location, 1);
    location->id = read_u32(cursor);
    location->file = g_hash_table_lookup(recording->files, as_key(read_u32(cursor)));
    location->offset = cursor_varint(cursor);
    location->procedure = cursor_varint(cursor);
    location->is_stg = cursor_varint(cursor);
    location->role = read_enum(cursor, FRAME_ROLE_COUNT);
    uint32_t count = read_enum(cursor, MAX_INLINED_FRAMES + 1);
    g_autoptr(GArray) frames = frames_create();
    while (frames->len < count && !cursor->failed) {
        Frame frame = read_frame(cursor);
        g_array_append_val(frames, frame);
    }
    if (count == 0 || cursor->failed)
        return;
    location->is_inferred = cursor->remaining > 0 && cursor_varint(cursor);
    location_set_frames(location, frames);
    void *key = as_key(location->id);
    g_hash_table_insert(recording->locations, key, g_steal_pointer(&location));
}

static uint32_t read_numbers(Cursor *cursor, uint64_t *out, uint32_t capacity) {
    uint64_t count = cursor_varint(cursor);
    for (uint64_t i = 0; i < count && !cursor->failed; i++) {
        uint64_t value = cursor_varint(cursor);
        if (i < capacity)
            out[i] = value;
    }
    return (uint32_t)MIN(count, capacity);
}

static void read_figures(Recording *recording, Checker *checker, uint64_t time, Cursor *cursor) {
    RuntimeFigures figures = {time,
                              g_hash_table_lookup(recording->processes, as_key(read_u32(cursor)))};
    read_numbers(cursor, figures.values, FIGURE_COUNT);
    figures.generation_count = read_numbers(cursor, figures.collections, MAX_GENERATIONS);
    if (!figures.process || cursor->failed)
        return;
    g_array_append_val(recording->figures, figures);
    checker_add_figures(checker, &figures);
}

static void read_metrics(Recording *recording, Checker *checker, uint64_t time, Cursor *cursor) {
    const SampledProcess *process =
        g_hash_table_lookup(recording->processes, as_key(read_u32(cursor)));
    g_auto(Text) topic = read_text(cursor);
    MetricSet set = metric_set_make(topic, process, time);
    for (uint64_t count = cursor_varint(cursor); count > 0 && !cursor->failed; count--) {
        Metric metric = {read_text(cursor)};
        metric.value = cursor_varint(cursor);
        metric.text = read_text(cursor);
        g_array_append_val(set.rows, metric);
    }
    if (!process || !topic || cursor->failed) {
        metric_set_clear(&set);
        return;
    }
    g_array_append_val(recording->metrics, set);
    checker_add_metrics(checker, &set);
}

static void read_losses(Recording *recording, uint64_t time, Cursor *cursor) {
    Losses lost = {{cursor_varint(cursor)}};
    read_numbers(cursor, lost.by_event + 1, MAX_EVENTS - 1);
    if (memcmp(&lost, &recording->lost, sizeof lost) != 0)
        g_array_append_vals(recording->loss_history, &(LossesSoFar){time, lost}, 1);
    recording->lost = lost;
}

static void read_pause(Recording *recording, uint64_t time, Cursor *cursor) {
    GcPause pause = {time, .process =
                               g_hash_table_lookup(recording->processes, as_key(read_u32(cursor)))};
    pause.end = time + cursor_varint(cursor);
    pause.generation = read_u32(cursor) - 1;
    if (!cursor->failed && pause.end >= time)
        g_array_append_val(recording->pauses, pause);
}

// Which event a record is a sample of, or MAX_EVENTS if it is no sample.
static uint32_t event_of(unsigned kind, Cursor *cursor) {
    if (kind != RECORD_FURTHER_SAMPLE)
        return kind == RECORD_SAMPLE ? 0 : MAX_EVENTS;
    uint32_t event = read_enum(cursor, MAX_EVENTS);
    return event > 0 ? event : MAX_EVENTS;
}

// The fields from the weight to the activity. Returns the label.
static Bytes read_sample_head(Cursor *cursor, Sample *out) {
    out->weight = cursor_varint(cursor);
    out->os_thread = read_u32(cursor);
    out->capability = read_u32(cursor) - 1;
    out->haskell_thread = cursor_varint(cursor);
    Bytes label = cursor_counted(cursor);
    out->activity = read_enum(cursor, ACTIVITY_COUNT);
    return label;
}

static void count_sample(const RecordDecoder *self, uint32_t event, uint64_t time, Cursor *cursor) {
    Recording *recording = self->decoder.recording;
    uint32_t process = read_u32(cursor);
    Sample sample = {time, .event = event};
    read_sample_head(cursor, &sample);
    recording->sample_counts[event]++;
    g_hash_table_add(recording->sampled_processes, as_key(process));
    checker_add_sample(self->checker, process, &sample);
}

static bool scan(SampleDecoder *decoder, const LogEvent *event, GError **error) {
    RecordDecoder *self = (RecordDecoder *)decoder;
    Recording *recording = decoder->recording;
    recording->next_marker = (Marker){0};
    if (!is_record(event))
        return true;
    unsigned version = event->payload.data[RECORD_MAGIC_BYTES];
    if (version > RECORD_VERSION)
        return fail(error, "%s is in format %u, but this ghc-spy reads only up to %d; upgrade it",
                    event_reader_name(recording->events), version, RECORD_VERSION);
    Cursor cursor;
    unsigned kind = assemble(self, event, &cursor);
    self->has_info |= kind == RECORD_INFO;
    decoder->sample_count += kind == RECORD_SAMPLE;
    uint32_t sampled = event_of(kind, &cursor);
    if (sampled < MAX_EVENTS) {
        count_sample(self, sampled, event->time, &cursor);
    } else if (kind == RECORD_MARKER_SOURCE) {
        recording->next_marker.process =
            g_hash_table_lookup(recording->processes, as_key(read_u32(&cursor)));
        recording->next_marker.haskell_thread = cursor_varint(&cursor);
    } else if (kind == RECORD_INFO)
        read_info(&recording->info, &cursor);
    else if (kind == RECORD_FURTHER_EVENT)
        read_further_event(&recording->info, &cursor);
    else if (kind == RECORD_FILE)
        read_file(recording, &cursor);
    else if (kind == RECORD_PROCESS)
        read_process(recording, &cursor);
    else if (kind == RECORD_LOCATION)
        read_location(recording, &cursor);
    else if (kind == RECORD_METRICS)
        read_metrics(recording, self->checker, event->time, &cursor);
    else if (kind == RECORD_PROGRESS)
        read_losses(recording, event->time, &cursor);
    else if (kind == RECORD_PAUSE)
        read_pause(recording, event->time, &cursor);
    else if (kind == RECORD_FIGURES)
        read_figures(recording, self->checker, event->time, &cursor);
    return true;
}

static bool claim(SampleDecoder *decoder) {
    RecordDecoder *self = (RecordDecoder *)decoder;
    self->is_between_parts = false;
    decoder->recording->checks = checker_take(self->checker, &decoder->recording->lost);
    return self->has_info;
}

static bool read_stack(RecordDecoder *self, Cursor *cursor, Sample *out) {
    size_t shared;
    const IdStack *ids = stack_decode(&self->history, cursor, &shared);
    if (!ids)
        return false;
    GPtrArray *stack = self->stacks[ids - self->history.slots];
    shared = MIN(shared, stack->len);
    g_ptr_array_set_size(stack, (gint)ids->depth);
    // Recursion makes the same few ids come again and again.
    const Location *recent[64] = {0};
    for (size_t i = shared; i < ids->depth; i++) {
        const Location **location = &recent[ids->ids[i] % G_N_ELEMENTS(recent)];
        if (!*location || (*location)->id != ids->ids[i])
            *location =
                g_hash_table_lookup(self->decoder.recording->locations, as_key(ids->ids[i]));
        if (!*location) {
            g_ptr_array_set_size(stack, 0);
            return false;
        }
        stack->pdata[i] = (void *)*location;
    }
    out->stack = (const Location *const *)stack->pdata;
    out->depth = ids->depth;
    return out->depth > 0;
}

static bool decode(SampleDecoder *decoder, uint32_t wanted, const LogEvent *event, Sample *out) {
    RecordDecoder *self = (RecordDecoder *)decoder;
    Cursor cursor;
    if (!is_record(event) || event_of(assemble(self, event, &cursor), &cursor) != wanted)
        return false;
    out->process = g_hash_table_lookup(decoder->recording->processes, as_key(read_u32(&cursor)));
    Bytes label = read_sample_head(&cursor, out);
    text_replace(&self->label, text_from_bytes(label.data, label.size));
    out->label = self->label;
    out->status = read_enum(&cursor, STACK_STATUS_COUNT);
    if (!read_stack(self, &cursor, out))
        return false;
    // These are left out where all are zero.
    out->broken_reason = read_enum(&cursor, BROKEN_REASON_COUNT);
    out->count = cursor_varint(&cursor);
    out->waits_for = cursor_varint(&cursor);
    uint32_t thunk = read_u32(&cursor);
    out->thunk = thunk ? g_hash_table_lookup(decoder->recording->locations, as_key(thunk)) : NULL;
    out->timing.length = cursor_varint(&cursor);
    uint64_t unread = cursor_varint(&cursor);
    out->timing.unread = MIN(unread, out->timing.length);
    out->timing.after = cursor_varint(&cursor);
    out->timing.flags = read_u32(&cursor);
    return out->process;
}

static void destroy(SampleDecoder *decoder) {
    RecordDecoder *self = (RecordDecoder *)decoder;
    g_byte_array_unref(self->parts);
    stack_history_clear(&self->history);
    for (size_t i = 0; i < STACK_SLOTS; i++)
        g_ptr_array_unref(self->stacks[i]);
    checker_destroy(self->checker);
    text_unref(self->label);
    g_free(self);
}

SampleDecoder *record_decoder_create(Recording *recording) {
    RecordDecoder *self = g_new0(RecordDecoder, 1);
    self->decoder = (SampleDecoder){recording, 0, scan, claim, decode, destroy};
    self->checker = checker_create(&recording->info);
    self->parts = g_byte_array_new();
    for (size_t i = 0; i < STACK_SLOTS; i++)
        self->stacks[i] = g_ptr_array_new();
    return &self->decoder;
}
