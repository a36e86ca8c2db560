// Reads the samples of ghc-stack-profiler, in either wire format.
#include "eventlog/decoder.h"
#include "eventlog/stack_messages.h"
#include "names/spelling.h"
#include "rts/layout.h"

typedef struct {
    uint64_t file;
    uint32_t line;
    uint32_t column;
} SourceLocation;

typedef struct {
    uint64_t kind;
    uint64_t id;
    uint64_t source;
} Entry;

// An IPE event. Up to GHC 9.14 its id is the table's address.
typedef struct {
    uint64_t id;
    GBytes *strings;
    guint procedure; // the index of the table of the function or thunk whose code this is in
} LoggedTable;

typedef struct {
    const char *name;
    bool is_return_frame;
    const char *label;
    const char *module;
    const char *position;
} InfoTableFields;

typedef struct {
    SampleDecoder decoder;
    GHashTable *strings;
    GHashTable *sources;
    GArray *info_tables;   // of LoggedTable; by id once the log has been scanned
    GHashTable *locations; // by Entry
    GPtrArray *stack;
    bool stack_is_complete;
} StackMessageDecoder;

static bool scan(SampleDecoder *decoder, const LogEvent *event, GError **error) {
    StackMessageDecoder *self = (StackMessageDecoder *)decoder;
    Cursor cursor = cursor_over(event->payload);
    if (event->type == EVENT_INFO_TABLE) {
        LoggedTable table = {cursor_big_endian(&cursor, 8)};
        table.strings = g_bytes_new(cursor.at, cursor.remaining);
        g_array_append_val(self->info_tables, table);
    }
    // Our own recordings have these messages too, but need none of them.
    if (event->type != EVENT_USER_BINARY || decoder->recording->info.sampler)
        return true;
    uint64_t tag = cursor_big_endian(&cursor, 2);
    void *id = as_key(cursor_big_endian(&cursor, 8));
    decoder->sample_count += tag == MESSAGE_LAST_CHUNK;
    if (tag == MESSAGE_STRING) {
        cursor_bytes(&cursor, 2); // the formats count the length differently; the rest is the text
        g_hash_table_insert(self->strings, id,
                            (void *)text_from_bytes(cursor.at, cursor.remaining));
    } else if (tag == MESSAGE_SOURCE_LOCATION) {
        SourceLocation *source = g_new(SourceLocation, 1);
        source->line = (uint32_t)cursor_big_endian(&cursor, 4);
        source->column = (uint32_t)cursor_big_endian(&cursor, 4);
        source->file = cursor_big_endian(&cursor, 8);
        g_hash_table_insert(self->sources, id, source);
    }
    return true;
}

static InfoTableFields fields_of(const LoggedTable *table) {
    Bytes bytes;
    bytes.data = g_bytes_get_data(table->strings, &bytes.size);
    Cursor cursor = cursor_over(bytes);
    InfoTableFields fields = {cursor_string(&cursor)};
    uint64_t type = g_ascii_strtoull(cursor_string(&cursor), NULL, 10);
    // The map gives return frames the closure type of the stack that they lie on.
    fields.is_return_frame = type == TYPE_STACK || type == TYPE_RET_SMALL || type == TYPE_RET_BIG;
    cursor_string(&cursor);
    fields.label = cursor_string(&cursor);
    fields.module = cursor_string(&cursor);
    fields.position = cursor_string(&cursor);
    return fields;
}

// A stack is made of return frames, most of which have no label. But their code follows that of the
// function or thunk that pushes them, so the nearest such table below names them.
static void find_procedures(GArray *tables) {
    g_array_sort(tables, compare_leading_key);
    for (guint i = 0; i < tables->len; i++) {
        LoggedTable *table = &g_array_index(tables, LoggedTable, i);
        InfoTableFields fields = fields_of(table);
        bool continues = i > 0 && fields.is_return_frame &&
                         strcmp(fields.module, fields_of(table - 1).module) == 0;
        table->procedure = continues ? table[-1].procedure : i;
    }
}

static bool claim(SampleDecoder *decoder) {
    ProfileInfo *info = &decoder->recording->info;
    if (decoder->sample_count == 0)
        return false;
    find_procedures(((StackMessageDecoder *)decoder)->info_tables);
    info->events[info->event_count++] = (EventInfo){text_new("samples"), UNIT_EVENTS, 1};
    text_replace(&info->sampler, text_new("ghc-stack-profiler"));
    text_replace(&info->target, text_ref(decoder->recording->main_process.command));

    return true;
}

static const LoggedTable *info_table_of(const GArray *tables, uint64_t id) {
    size_t below = count_at_or_below(tables, id);
    const LoggedTable *table = below ? &g_array_index(tables, LoggedTable, below - 1) : NULL;
    return table && table->id == id ? table : NULL;
}

static void name_by_info_table(const GArray *tables, const LoggedTable *table, Frame *frame) {
    InfoTableFields fields = fields_of(table);
    frame->symbol = text_new(fields.name);
    if (!*fields.label)
        fields = fields_of(&g_array_index(tables, LoggedTable, table->procedure));
    g_autofree char *binding = *fields.label || !fields.is_return_frame
                                   ? spell_info_table(fields.label, fields.name)
                                   : NULL;
    frame_name_haskell(frame, fields.module, binding);
    frame_set_ghc_position(frame, fields.position);
}

static Frame frame_of(const StackMessageDecoder *self, Entry entry) {
    Frame frame = {0};
    const LoggedTable *info_table = info_table_of(self->info_tables, entry.id);
    Text name = g_hash_table_lookup(self->strings, as_key(entry.id));
    const SourceLocation *source = g_hash_table_lookup(self->sources, as_key(entry.source));
    if (entry.kind == ENTRY_INFO_TABLE && info_table) {
        name_by_info_table(self->info_tables, info_table, &frame);
    } else if (entry.kind != ENTRY_INFO_TABLE && name) {
        frame = (Frame){text_ref(name), .quality = NAME_EXACT};
    } else {
        frame.name = text_format("0x%" PRIx64, entry.id);
    }
    if (entry.kind == ENTRY_NAMED_WITH_SOURCE && source) {
        frame.source = text_ref(g_hash_table_lookup(self->strings, as_key(source->file)));
        frame.line = source->line;
        frame.column = source->column;
    }
    return frame;
}

static bool read_entry(Cursor *cursor, Entry *out) {
    out->kind = cursor_big_endian(cursor, 1);
    out->id = cursor_big_endian(cursor, 8);
    out->source = out->kind == ENTRY_NAMED_WITH_SOURCE ? cursor_big_endian(cursor, 8) : 0;
    return !cursor->failed && out->kind >= ENTRY_INFO_TABLE && out->kind <= ENTRY_NAMED_WITH_SOURCE;
}

// Nothing in a log says that it is in the older format, but only one width makes the rest fit.
static bool fits(Cursor cursor, size_t thread_width) {
    cursor_bytes(&cursor, thread_width);
    uint64_t count = cursor_big_endian(&cursor, 2);
    for (Entry entry; count > 0 && read_entry(&cursor, &entry);)
        count--;
    return count == 0 && !cursor.failed && cursor.remaining == 0;
}

static const Location *location_of(StackMessageDecoder *self, Entry entry) {
    const Location *location = g_hash_table_lookup(self->locations, &entry);
    if (!location) {
        location = contents_add_named_location(self->decoder.recording, frame_of(self, entry));
        g_hash_table_insert(self->locations, g_memdup2(&entry, sizeof entry), (void *)location);
    }
    return location;
}

static bool decode(SampleDecoder *decoder, uint32_t wanted, const LogEvent *event, Sample *out) {
    StackMessageDecoder *self = (StackMessageDecoder *)decoder;
    Cursor cursor = cursor_over(event->payload);
    uint64_t tag = event->type == EVENT_USER_BINARY ? cursor_big_endian(&cursor, 2) : 0;
    if (tag != MESSAGE_LAST_CHUNK && tag != MESSAGE_EARLIER_CHUNK)
        return false;
    if (self->stack_is_complete)
        g_ptr_array_set_size(self->stack, 0);
    self->stack_is_complete = tag == MESSAGE_LAST_CHUNK;
    out->capability = (uint32_t)cursor_big_endian(&cursor, 4);
    out->haskell_thread = cursor_big_endian(&cursor, fits(cursor, 4) ? 4 : 8);
    uint64_t count = cursor_big_endian(&cursor, 2);
    for (Entry entry;
         count-- > 0 && read_entry(&cursor, &entry) && self->stack->len < MAX_STACK_DEPTH;)
        g_ptr_array_add(self->stack, (void *)location_of(self, entry));
    // That profiler leaves out every frame that it cannot name, which may be all of them.
    if (self->stack_is_complete && self->stack->len == 0)
        g_ptr_array_add(self->stack, (void *)location_of(self, (Entry){0}));
    out->weight = 1;
    out->process = &decoder->recording->main_process;
    out->stack = (const Location *const *)self->stack->pdata;
    out->depth = self->stack->len;
    return self->stack_is_complete;
}

static void destroy(SampleDecoder *decoder) {
    StackMessageDecoder *self = (StackMessageDecoder *)decoder;
    g_hash_table_unref(self->strings);
    g_hash_table_unref(self->sources);
    FOR_EACH_ELEMENT (const LoggedTable, table, self->info_tables)
        g_bytes_unref(table->strings);
    g_array_unref(self->info_tables);
    g_hash_table_unref(self->locations);
    g_ptr_array_unref(self->stack);
    g_free(self);
}

static guint hash_entry(const void *pointer) {
    const Entry *entry = pointer;
    return (guint)(entry->id * 31 + entry->source);
}

static gboolean same_entry(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Entry)) == 0;
}

SampleDecoder *stack_message_decoder_create(Recording *recording) {
    StackMessageDecoder *self = g_new0(StackMessageDecoder, 1);
    self->decoder = (SampleDecoder){recording, 0, scan, claim, decode, destroy};
    self->strings = g_hash_table_new_full(NULL, NULL, NULL, text_destroy);
    self->sources = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->info_tables = g_array_new(false, false, sizeof(LoggedTable));
    self->locations = g_hash_table_new_full(hash_entry, same_entry, g_free, NULL);
    self->stack = g_ptr_array_new();
    return &self->decoder;
}
