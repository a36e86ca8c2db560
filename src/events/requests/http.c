// RFC 9112 frames a request: a first line, headers up to an empty line, and a body whose length is
// given by Content-Length or by its chunks.
#include "events/requests/http.h"

// Of a line that several reads bring. A route needs only the start of a long one.
#define MAX_KEPT_LINE 512
#define MAX_METHOD 24
#define VERSION_START " HTTP/1."

void http_reader_clear(HttpReader *reader) {
    g_clear_pointer(&reader->line, g_byte_array_unref);
    *reader = (HttpReader){0};
}

static void lose_track(HttpReader *reader) {
    http_reader_clear(reader);
    reader->state = HTTP_LOST;
}

static Bytes rest_of(Bytes bytes, size_t from) {
    return bytes_part(bytes, from, bytes.size - from);
}

// The version of a line that was cut is not seen, and is taken on trust.
static bool split_first_line(Bytes line, bool is_cut, Bytes *method, Bytes *target) {
    size_t size = 0;
    while (size < MIN(line.size, MAX_METHOD) &&
           (g_ascii_isupper(line.data[size]) || line.data[size] == '-'))
        size++;
    size_t version = is_cut ? 0 : strlen(VERSION_START) + 1;
    if (size < 3 || line.size < size + 2 + version || line.data[size] != ' ')
        return false;
    *method = bytes_part(line, 0, size);
    *target = bytes_part(line, size + 1, line.size - size - 1 - version);
    return is_cut || memcmp(target->data + target->size, VERSION_START, version - 1) == 0;
}

// Without the spaces around it. Its data is NULL unless the line is that header.
static Bytes header_value(Bytes line, const char *name) {
    size_t from = strlen(name);
    if (line.size < from || g_ascii_strncasecmp((const char *)line.data, name, from) != 0)
        return (Bytes){0};
    while (from < line.size && g_ascii_isspace(line.data[from]))
        from++;
    return (Bytes){line.data + from, line.size - from};
}

static bool read_number(Bytes text, int base, uint64_t *out) {
    size_t count = 0;
    *out = 0;
    for (int digit; count < text.size &&
                    (digit = g_ascii_xdigit_value((char)text.data[count])) >= 0 && digit < base;
         count++) {
        if (*out >> 56)
            return false;
        *out = *out * (uint64_t)base + (uint64_t)digit;
    }
    return count > 0;
}

static HttpState after_header(HttpReader *reader, Bytes line) {
    if (line.size == 0)
        return reader->is_chunked ? HTTP_CHUNK_SIZE : reader->remaining ? HTTP_BODY : HTTP_BETWEEN;
    char initial = g_ascii_tolower((char)line.data[0]);
    // The last coding of a request must be "chunked", so any at all means that.
    reader->is_chunked |= initial == 't' && header_value(line, "transfer-encoding:").data;
    Bytes length = initial == 'c' ? header_value(line, "content-length:") : (Bytes){0};
    return !length.data || read_number(length, 10, &reader->remaining) ? HTTP_HEADERS : HTTP_LOST;
}

// The line that ends a chunk's data is empty, and is passed over here.
static HttpState after_chunk_size(HttpReader *reader, Bytes line) {
    if (line.size == 0)
        return HTTP_CHUNK_SIZE;
    if (!read_number(line, 16, &reader->remaining))
        return HTTP_LOST;
    return reader->remaining ? HTTP_CHUNK : HTTP_TRAILERS;
}

static HttpState after_line(HttpReader *reader, Bytes line, HttpRequestHandler *handle,
                            void *context) {
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    if (reader->state == HTTP_HEADERS)
        return after_header(reader, line);
    if (reader->state == HTTP_CHUNK_SIZE)
        return after_chunk_size(reader, line);
    if (reader->state == HTTP_TRAILERS || line.size == 0)
        return line.size ? HTTP_TRAILERS : HTTP_BETWEEN;
    Bytes method;
    Bytes target;
    if (!split_first_line(line, reader->is_line_cut, &method, &target))
        return HTTP_LOST;
    reader->is_chunked = false;
    reader->remaining = 0;
    handle(context, method, target, reader->line);
    return HTTP_HEADERS;
}

static void keep_line(HttpReader *reader, Bytes part) {
    reader->line = reader->line ? reader->line : g_byte_array_new();
    size_t room = MAX_KEPT_LINE - reader->line->len;
    append_bytes(reader->line, part.data, MIN(part.size, room));
    reader->is_line_cut |= part.size > room;
}

// Returns how many of `size` bytes belong to the body or the chunk that is being read.
static uint64_t skip_data(HttpReader *reader, uint64_t size) {
    if (reader->state != HTTP_BODY && reader->state != HTTP_CHUNK)
        return 0;
    size = MIN(size, reader->remaining);
    reader->remaining -= size;
    if (reader->remaining == 0)
        reader->state = reader->state == HTTP_BODY ? HTTP_BETWEEN : HTTP_CHUNK_SIZE;
    return size;
}

void http_reader_feed(HttpReader *reader, Bytes bytes, uint64_t unseen, HttpRequestHandler *handle,
                      void *context) {
    reader->state = reader->state == HTTP_LOST ? HTTP_BETWEEN : reader->state;
    while ((bytes = rest_of(bytes, skip_data(reader, bytes.size))).size > 0 &&
           reader->state != HTTP_LOST) {
        const uint8_t *end = memchr(bytes.data, '\n', bytes.size);
        Bytes line = {bytes.data, end ? (size_t)(end - bytes.data) : bytes.size};
        if (reader->line || !end)
            keep_line(reader, line);
        if (!end)
            break;
        reader->state =
            after_line(reader, reader->line ? bytes_of_array(reader->line) : line, handle, context);
        g_clear_pointer(&reader->line, g_byte_array_unref);
        reader->is_line_cut = false;
        bytes = rest_of(bytes, line.size + 1);
    }
    if (skip_data(reader, unseen) < unseen)
        lose_track(reader);
}
