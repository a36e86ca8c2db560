// Tells user space what passes on the connections that a target has accepted, for syscalls.h. It
// parses no more than it takes to tell HTTP/1 from the rest, and an answer's status.
#pragma once

#include "descriptors.h"

// What is read beyond this with no answer is an upload, of which only the size matters.
#define MOST_COPIED_UNANSWERED (64 * 1024)
#define STATUS_LINE_START 0x2e312f50545448 // "HTTP/1."
#define HTTP_2_START 0x20495250            // "PRI "
#define SWITCHING_PROTOCOLS 101
#define MESSAGE_VECTOR 16 // in a msghdr

typedef struct {
    TrafficRecord record;
    __u8 bytes[MAX_COPIED_READ];
} ReadRecord;

// The kernel never runs one tracepoint's program twice at once on a CPU.
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, ReadRecord);
} read_records SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, ProgramKey);
    __type(value, __u32);
} served SEC(".maps"); // by Haskell thread: the descriptor that it last read a request from

typedef struct {
    __u64 address;
    __u64 size;
} Buffer;

// The first piece of the `size` bytes that the call has moved.
CAPTURE_INLINE Buffer first_buffer(const Call *call, __u64 size) {
    Buffer buffer = {call->arguments[1], call->kind == CALL_SEND_FILE ? 0 : size};
    int is_message = call->kind == CALL_READ_MESSAGE || call->kind == CALL_WRITE_MESSAGE;
    if (is_message)
        buffer.address = user_word(buffer.address + MESSAGE_VECTOR);
    if (is_message || call->kind == CALL_READ_VECTOR || call->kind == CALL_WRITE_VECTOR)
        bpf_probe_read_user(&buffer, sizeof buffer, (const void *)buffer.address);
    buffer.size = buffer.size < size ? buffer.size : size;
    return buffer;
}

static __attribute__((noinline)) int tell_of_connection(const Call *call, Descriptor *connection,
                                                        TrafficType type, __u32 detail, __u64 now) {
    if (requests_trigger == NO_TRIGGER)
        return 0;
    TrafficRecord record = traffic_record(call, type, requests_trigger, now);
    // A write may wake the client, which then takes our CPU and has its answer before the call
    // returns. So unless the call had to wait, the bytes count as sent when it began.
    if (bpf_get_current_task_btf()->nvcsw == call->sleeps)
        record.age = now - call->entered.time;
    record.sequence = connection->sequence++;
    record.detail = detail;
    record.has_hung_up = call->has_hung_up;
    return send_traffic(&record, sizeof record);
}

CAPTURE_INLINE int is_capital(__u8 byte) {
    return byte >= 'A' && byte <= 'Z';
}

CAPTURE_INLINE int may_begin_request(Buffer buffer) {
    __u8 byte = 0;
    bpf_probe_read_user(&byte, 1, (const void *)buffer.address);
    return is_capital(byte) || byte == '\r' || byte == '\n';
}

// We may come in the middle of a connection, so this is tried at each read until it is known.
CAPTURE_INLINE void recognise_protocol(const Call *call, Descriptor *connection, Buffer buffer,
                                       __u64 now) {
    enum { TLS_HANDSHAKE = 22, TLS_DATA = 23, TLS_VERSION = 3, HEADERS = 1, END_HEADERS = 4 };
    __u64 word = user_word(buffer.address);
    const __u8 *bytes = (const __u8 *)&word;
    int is_tls = (bytes[0] == TLS_HANDSHAKE || bytes[0] == TLS_DATA) && bytes[1] == TLS_VERSION;
    int is_http_2 = (__u32)word == HTTP_2_START ||
                    (!bytes[0] && bytes[3] == HEADERS && bytes[4] & END_HEADERS && !bytes[5]);
    if (buffer.size >= 5 && (is_tls || is_http_2)) {
        connection->protocol = PROTOCOL_OTHER;
        tell_of_connection(call, connection, is_tls ? TRAFFIC_TLS : TRAFFIC_HTTP_2, 0, now);
    } else if (is_capital(bytes[0]) &&
               (buffer.size < 3 || (is_capital(bytes[1]) && is_capital(bytes[2])))) {
        connection->protocol = PROTOCOL_HTTP_1;
    }
}

// A request's waits are followed if it is, so its thread must lead to its connection.
CAPTURE_INLINE void note_reader(Call *call, Descriptor *connection, __u64 now) {
    __u32 thread = calling_thread(&call->caller, now);
    ProgramKey key = {call->key.program, call->key.pid, thread};
    __u32 descriptor = call->key.number;
    if (waits_trigger != NO_TRIGGER && thread != connection->thread)
        bpf_map_update_elem(&served, &key, &descriptor, BPF_ANY);
    connection->thread = thread;
}

CAPTURE_INLINE void send_read(const Call *call, Descriptor *connection, Buffer buffer, __u32 whole,
                              int is_first, __u64 now) {
    __u32 zero = 0;
    ReadRecord *out = bpf_map_lookup_elem(&read_records, &zero);
    __u64 size = connection->read_bytes > MOST_COPIED_UNANSWERED ? 0 : buffer.size;
    KEEP_CHECKED(size);
    if (size > MAX_COPIED_READ)
        size = MAX_COPIED_READ;
    if (!out)
        return;
    if (bpf_probe_read_user(out->bytes, size, (const void *)buffer.address) != 0)
        size = 0;
    connection->read_bytes += (__u32)size;
    out->record = traffic_record(call, TRAFFIC_READ, requests_trigger, now);
    out->record.size += (__u32)size;
    out->record.age = call->unread ? call->unread + now - call->entered.time : 0;
    out->record.sequence = connection->sequence++;
    out->record.thread = connection->thread;
    out->record.detail = whole;
    out->record.stride = connection->stride;
    out->record.is_first = is_first;
    if (!send_traffic(out, sizeof out->record + size) && is_first)
        count_loss(requests_trigger);
}

CAPTURE_INLINE int is_followed(const Descriptor *connection) {
    return connection->phase != PHASE_IDLE && connection->stride;
}

// An HTTP/1 server asks for more when it has finished its answer.
CAPTURE_INLINE void connection_awaits(const Call *call, Descriptor *connection, __u64 now) {
    if (connection->phase != PHASE_ANSWERING)
        return;
    connection->is_held = connection->stride && nagle_holds_bytes(connection->socket);
    if (connection->stride && !connection->is_held)
        tell_of_connection(call, connection, TRAFFIC_AWAIT, 0, now);
    connection->phase = PHASE_IDLE;
}

// The end of an answer that Nagle's algorithm held back has been sent by the time that the client
// does anything more. Returns how long ago that was, or 0.
CAPTURE_INLINE __u64 connection_catch_up(const Call *call, Descriptor *connection) {
    if (!connection->is_held || nagle_holds_bytes(connection->socket))
        return 0;
    connection->is_held = 0;
    TrafficRecord record = traffic_record(call, TRAFFIC_SENT, requests_trigger, call->entered.time);
    record.age = time_since_sending(connection->socket, call->entered.time);
    if (requests_trigger != NO_TRIGGER) {
        record.sequence = connection->sequence++;
        send_traffic(&record, sizeof record);
    }
    return record.age;
}

CAPTURE_INLINE int is_interruption(long result) {
    return result == ERROR_INTERRUPTED || result <= ERROR_RESTART;
}

CAPTURE_INLINE int is_final_error(long result) {
    return result != ERROR_TRY_AGAIN && !is_interruption(result);
}

CAPTURE_INLINE void connection_read(Call *call, Descriptor *connection, long result, __u64 now) {
    if (result <= 0) {
        if (is_final_error(result) && is_followed(connection))
            tell_of_connection(call, connection, TRAFFIC_HANG_UP, TO_READ, now);
        connection_awaits(call, connection, now);
        return;
    }
    Buffer buffer = first_buffer(call, result);
    if (connection->protocol == PROTOCOL_UNKNOWN)
        recognise_protocol(call, connection, buffer, now);
    if (connection->protocol != PROTOCOL_HTTP_1)
        return;
    // A server may answer first, and read the request's body afterwards.
    int is_first = connection->phase != PHASE_READING && may_begin_request(buffer);
    if (!is_first && connection->phase == PHASE_IDLE)
        connection->phase = PHASE_ANSWERING;
    if (is_first) {
        connection->phase = PHASE_READING;
        connection->stride = call->stride;
        connection->read_bytes = 0;
    }
    call->is_charged |= connection->stride != 0;
    if (is_first && (connection->stride || (waits_trigger != NO_TRIGGER && !connection->thread)))
        note_reader(call, connection, now);
    if (requests_trigger != NO_TRIGGER)
        send_read(call, connection, buffer, (__u32)result, is_first, now);
}

// That of "HTTP/1.1 200", or 0.
CAPTURE_INLINE __u32 status_at(Buffer buffer) {
    struct {
        __u64 version;
        __u8 rest[4];
    } line = {0};
    if (buffer.size >= 12)
        bpf_probe_read_user(&line, 12, (const void *)buffer.address);
    __u32 status = 100 * (line.rest[1] - '0') + 10 * (line.rest[2] - '0') + line.rest[3] - '0';
    return line.version << 8 >> 8 == STATUS_LINE_START && status >= 100 && status < 600 ? status
                                                                                        : 0;
}

CAPTURE_INLINE void connection_written(Call *call, Descriptor *connection, long result, __u64 now) {
    if (connection->protocol != PROTOCOL_HTTP_1)
        return;
    call->is_charged |= connection->stride != 0;
    if (result < 0 && is_final_error(result) && connection->stride)
        tell_of_connection(call, connection, TRAFFIC_HANG_UP, TO_WRITE, now);
    if (result <= 0)
        return;
    __u32 status = connection->stride ? status_at(first_buffer(call, result)) : 0;
    // "100 Continue" and its like come before the answer.
    if (status / 100 == 1 && status != SWITCHING_PROTOCOLS)
        return;
    if (connection->stride)
        tell_of_connection(call, connection, TRAFFIC_WRITE, status, now);
    int is_upgraded = status == SWITCHING_PROTOCOLS && connection->phase == PHASE_READING;
    connection->phase = is_upgraded ? PHASE_IDLE : PHASE_ANSWERING;
    connection->protocol = is_upgraded ? PROTOCOL_OTHER : PROTOCOL_HTTP_1;
}

// The stride of the request that a thread is serving, or if there is none a new draw.
CAPTURE_INLINE __u16 stride_of_thread(const Call *call, __u32 thread) {
    ProgramKey key = {call->key.program, call->key.pid, thread};
    const __u32 *descriptor = bpf_map_lookup_elem(&served, &key);
    key.number = descriptor ? *descriptor : ~0U;
    const Descriptor *connection = bpf_map_lookup_elem(&descriptors, &key);
    return connection && connection->thread == thread && connection->phase != PHASE_IDLE
               ? connection->stride
               : draw_stride();
}
