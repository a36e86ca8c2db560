#include "eventlog/stack_messages.h"

#define ENTRIES_PER_MESSAGE 3800
// Past this, names are forgotten, and defined again under new ids.
#define MAX_REMEMBERED 200000

typedef struct {
    uint64_t file;
    uint32_t line;
    uint32_t column;
} SourceKey;

struct StackMessageWriter {
    EventWriter *events;
    WireFormat format;
    GHashTable *strings;
    GHashTable *sources;
    uint64_t last_id;
    GByteArray *entries;
};

static guint hash_source(const void *pointer) {
    const SourceKey *key = pointer;
    return (guint)key->file * 65599 + key->line * 131 + key->column;
}

static gboolean same_source(const void *a, const void *b) {
    return memcmp(a, b, sizeof(SourceKey)) == 0;
}

StackMessageWriter *stack_message_writer_create(EventWriter *events, WireFormat format) {
    StackMessageWriter *writer = g_new(StackMessageWriter, 1);
    *writer =
        (StackMessageWriter){events, format, g_hash_table_new_full(NULL, NULL, text_destroy, NULL),
                             g_hash_table_new_full(hash_source, same_source, g_free, NULL),
                             .entries = g_byte_array_new()};
    if (format == WIRE_0_5) {
        append_big_endian(events->payload, MESSAGE_VERSION, 2);
        append_big_endian(events->payload, 0, 1);
        event_writer_emit(events, EVENT_USER_BINARY, 0);
    }
    return writer;
}

void stack_message_writer_destroy(StackMessageWriter *writer) {
    if (!writer)
        return;
    g_hash_table_unref(writer->strings);
    g_hash_table_unref(writer->sources);
    g_byte_array_unref(writer->entries);
    g_free(writer);
}

// Defined at time 0, so that it precedes its uses for readers that sort, too.
static uint64_t string_id(StackMessageWriter *writer, Text text) {
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->strings, text));
    if (id)
        return id;
    id = ++writer->last_id;
    g_hash_table_insert(writer->strings, (void *)text_ref(text), as_key(id));
    const char *string = or_empty(text);
    GByteArray *payload = writer->events->payload;
    append_big_endian(payload, MESSAGE_STRING, 2);
    append_big_endian(payload, id, 8);
    append_big_endian(
        payload, writer->format == WIRE_0_4 ? (size_t)g_utf8_strlen(string, -1) : strlen(string),
        2);
    event_writer_emit_text(writer->events, EVENT_USER_BINARY, 0, string);
    return id;
}

static uint64_t source_id(StackMessageWriter *writer, const Frame *frame) {
    SourceKey key = {string_id(writer, frame->source), frame->line, frame->column};
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->sources, &key));
    if (id)
        return id;
    id = ++writer->last_id;
    g_hash_table_insert(writer->sources, g_memdup2(&key, sizeof key), as_key(id));
    GByteArray *payload = writer->events->payload;
    append_big_endian(payload, MESSAGE_SOURCE_LOCATION, 2);
    append_big_endian(payload, id, 8);
    append_big_endian(payload, key.line, 4);
    append_big_endian(payload, key.column, 4);
    append_big_endian(payload, key.file, 8);
    event_writer_emit(writer->events, EVENT_USER_BINARY, 0);
    return id;
}

static void write_chunk(StackMessageWriter *writer, const Sample *sample, const ShownFrame *frames,
                        size_t count, bool is_last) {
    g_byte_array_set_size(writer->entries, 0);
    for (size_t i = 0; i < count; i++) {
        const Frame *frame = frames[i].frame;
        g_auto(Text) name = frame_marked_name(frame);
        uint64_t entry[] = {GUINT64_TO_BE(string_id(writer, name)),
                            GUINT64_TO_BE(frame->source ? source_id(writer, frame) : 0)};
        append_big_endian(writer->entries, frame->source ? ENTRY_NAMED_WITH_SOURCE : ENTRY_NAMED,
                          1);
        append_bytes(writer->entries, entry, frame->source ? sizeof entry : sizeof entry[0]);
    }
    GByteArray *payload = writer->events->payload;
    append_big_endian(payload, is_last ? MESSAGE_LAST_CHUNK : MESSAGE_EARLIER_CHUNK, 2);
    append_big_endian(payload, sample->capability == NO_CAPABILITY ? 0 : sample->capability, 4);
    append_big_endian(payload, sample->haskell_thread, writer->format == WIRE_0_4 ? 4 : 8);
    append_big_endian(payload, count, 2);
    append_bytes(payload, writer->entries->data, writer->entries->len);
    event_writer_emit(writer->events, EVENT_USER_BINARY, sample->time);
}

void stack_message_write(StackMessageWriter *writer, const Sample *sample,
                         const ShownStack *stack) {
    if (g_hash_table_size(writer->strings) + g_hash_table_size(writer->sources) > MAX_REMEMBERED) {
        g_hash_table_remove_all(writer->strings);
        g_hash_table_remove_all(writer->sources);
    }
    size_t done = 0;
    do {
        size_t count = MIN(stack->depth - done, ENTRIES_PER_MESSAGE);
        write_chunk(writer, sample, stack->frames + done, count, done + count == stack->depth);
        done += count;
    } while (done < stack->depth);
}
