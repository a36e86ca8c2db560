#include "eventlog/event_writer.h"

#include "base/clock.h"

#define DRAIN_BYTES MIB

enum { CAPSET_OF_PROCESS = 2, CAPSET_OF_CLOCK = 3 };

static const struct {
    uint16_t type;
    uint16_t size;
    const char *description;
} declared[] = {
    {EVENT_CREATE_THREAD, 4, "Create thread"},
    {EVENT_RUN_THREAD, 4, "Run thread"},
    {EVENT_STOP_THREAD, 10, "Stop thread"},
    {EVENT_GC_START, 0, "Starting GC"},
    {EVENT_GC_END, 0, "Finished GC"},
    {EVENT_BLOCK_MARKER, 14, "Block marker"},
    {EVENT_USER_MESSAGE, VARIABLE_SIZE, "User message"},
    {EVENT_GC_WORK, 0, "GC working"},
    {EVENT_GC_DONE, 0, "GC done"},
    {EVENT_CAPSET_CREATE, 6, "Create capability set"},
    {EVENT_CAPSET_ASSIGN_CAPABILITY, 6, "Add capability to capability set"},
    {EVENT_RTS_IDENTIFIER, VARIABLE_SIZE, "RTS name and version"},
    {EVENT_PROGRAM_ARGUMENTS, VARIABLE_SIZE, "Program arguments"},
    {EVENT_PROCESS_ID, 8, "Process ID"},
    {EVENT_WALL_CLOCK_TIME, 16, "Wall clock time"},
    {EVENT_THREAD_LABEL, VARIABLE_SIZE, "Thread label"},
    {EVENT_CAPABILITY_CREATE, 2, "Create capability"},
    {EVENT_CAPABILITY_DELETE, 2, "Delete capability"},
    {EVENT_HEAP_ALLOCATED, 12, "Total heap memory ever allocated"},
    {EVENT_HEAP_SIZE, 12, "Current heap size"},
    {EVENT_HEAP_LIVE, 12, "Current heap live data"},
    {EVENT_GC_STATISTICS, GC_STATISTICS_BYTES, "GC statistics"},
    {EVENT_GC_SYNC, 0, "Synchronise stop-the-world GC"},
    {EVENT_USER_MARKER, VARIABLE_SIZE, "User marker"},
    {EVENT_HEAP_PROFILE_BEGIN, VARIABLE_SIZE, "Start of heap profile"},
    {EVENT_COST_CENTRE, VARIABLE_SIZE, "Cost centre definition"},
    {EVENT_CENSUS_BEGIN, 8, "Start of heap profile sample"},
    {EVENT_CENSUS_BAND, VARIABLE_SIZE, "Heap profile string sample"},
    {EVENT_CENSUS_END, 8, "End of heap profile sample"},
    {EVENT_COST_CENTRE_SAMPLE, VARIABLE_SIZE, "Time profile cost-centre stack"},
    {EVENT_PROFILE_BEGIN, 8, "Start of a time profile"},
    {EVENT_INFO_TABLE, VARIABLE_SIZE, "An IPE entry"},
    {EVENT_USER_BINARY, VARIABLE_SIZE, "User binary message"},
};

void event_writer_init(EventWriter *writer) {
    *writer = (EventWriter){g_byte_array_new(), g_byte_array_new(), SIZE_MAX};
}

void event_writer_clear(EventWriter *writer) {
    g_clear_pointer(&writer->output, g_byte_array_unref);
    g_clear_pointer(&writer->payload, g_byte_array_unref);
}

static void append_header(GByteArray *out) {
    append_bytes(out, "hdrbhetb", 8);
    for (size_t i = 0; i < G_N_ELEMENTS(declared); i++) {
        size_t length = strlen(declared[i].description);
        append_terminated(out, "etb");
        append_big_endian(out, declared[i].type, 2);
        append_big_endian(out, declared[i].size, 2);
        append_big_endian(out, length, 4);
        append_bytes(out, declared[i].description, length);
        append_big_endian(out, 0, 4);
        append_terminated(out, "ete");
    }
    append_bytes(out, "hetehdredatb", 12);
}

static void emit_capset(EventWriter *writer, uint32_t capset, uint16_t kind) {
    append_big_endian(writer->payload, capset, 4);
    append_big_endian(writer->payload, kind, 2);
    event_writer_emit(writer, EVENT_CAPSET_CREATE, 0);
}

void event_writer_add_capability(EventWriter *writer, uint16_t capability) {
    append_big_endian(writer->payload, capability, 2);
    event_writer_emit(writer, EVENT_CAPABILITY_CREATE, 0);
    append_big_endian(writer->payload, PROCESS_CAPSET, 4);
    append_big_endian(writer->payload, capability, 2);
    event_writer_emit(writer, EVENT_CAPSET_ASSIGN_CAPABILITY, 0);
}

void event_writer_begin_log(EventWriter *writer, const ProfileInfo *info) {
    append_header(writer->output);
    emit_capset(writer, PROCESS_CAPSET, CAPSET_OF_PROCESS);
    emit_capset(writer, CLOCK_CAPSET, CAPSET_OF_CLOCK);
    // At time 0, since some readers ignore this event's own time.
    append_big_endian(writer->payload, CLOCK_CAPSET, 4);
    append_big_endian(writer->payload, info->wall_start / SECOND, 8);
    append_big_endian(writer->payload, info->wall_start % SECOND, 4);
    event_writer_emit(writer, EVENT_WALL_CLOCK_TIME, 0);
    append_big_endian(writer->payload, PROCESS_CAPSET, 4);
    append_terminated(writer->payload, info->target);
    event_writer_emit(writer, EVENT_PROGRAM_ARGUMENTS, 0);
    event_writer_add_capability(writer, 0);
}

static bool has_variable_size(uint16_t type) {
    size_t i = G_N_ELEMENTS(declared) - 1;
    while (i > 0 && declared[i].type != type)
        i--;
    return declared[i].size == VARIABLE_SIZE;
}

static void append_block_marker(const EventWriter *writer, GByteArray *out, uint64_t time,
                                size_t size) {
    append_big_endian(out, EVENT_BLOCK_MARKER, 2);
    append_big_endian(out, time, 8);
    append_big_endian(out, size, 4);
    append_big_endian(out, writer->latest_time, 8);
    append_big_endian(out, writer->block_capability, 2);
}

void event_writer_emit_on(EventWriter *writer, uint16_t capability, uint16_t type, uint64_t time) {
    GByteArray *out = writer->output;
    if (capability != writer->block_capability)
        event_writer_end_block(writer);
    if (writer->block_start == SIZE_MAX) {
        writer->block_start = out->len;
        writer->block_capability = capability;
        append_block_marker(writer, out, time, 0);
    }
    writer->latest_time = MAX(writer->latest_time, time);
    g_assert(writer->payload->len <= MAX_PAYLOAD_BYTES);
    append_big_endian(out, type, 2);
    append_big_endian(out, time, 8);
    if (has_variable_size(type))
        append_big_endian(out, writer->payload->len, 2);
    append_bytes(out, writer->payload->data, writer->payload->len);
    g_byte_array_set_size(writer->payload, 0);
}

void event_writer_emit(EventWriter *writer, uint16_t type, uint64_t time) {
    event_writer_emit_on(writer, NO_BLOCK_CAPABILITY, type, time);
}

void event_writer_emit_text(EventWriter *writer, uint16_t type, uint64_t time, const char *text) {
    append_bytes(writer->payload, or_empty(text), strlen(or_empty(text)));
    event_writer_emit(writer, type, time);
}

void event_writer_end_block(EventWriter *writer) {
    if (writer->block_start == SIZE_MAX)
        return;
    uint8_t *marker = writer->output->data + writer->block_start;
    g_autoptr(GByteArray) whole = g_byte_array_new();
    append_block_marker(writer, whole, GUINT64_FROM_BE(load_u64(marker + 2)),
                        writer->output->len - writer->block_start);
    memcpy(marker, whole->data, whole->len);
    writer->block_start = SIZE_MAX;
}

void event_writer_end_log(EventWriter *writer) {
    event_writer_end_block(writer);
    append_big_endian(writer->output, EVENT_END_OF_DATA, 2);
}

void event_writer_drain(EventWriter *writer, FILE *out, bool is_last) {
    if (!is_last && writer->output->len < DRAIN_BYTES)
        return;
    event_writer_end_block(writer);
    fwrite(writer->output->data, 1, writer->output->len, out);
    g_byte_array_set_size(writer->output, 0);
}
