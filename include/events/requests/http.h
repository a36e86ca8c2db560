// Finds the requests in what an HTTP/1 server reads from one connection. The bytes are hostile, and
// parts of them may not have been seen.
#pragma once

#include "base/bytes.h"

typedef enum {
    HTTP_BETWEEN, // requests, or in a request's first line
    HTTP_HEADERS,
    HTTP_BODY,
    HTTP_CHUNK_SIZE,
    HTTP_CHUNK,
    HTTP_TRAILERS,
    HTTP_LOST, // until a read begins with a request's first line
} HttpState;

// Starts out as zeroes.
typedef struct {
    HttpState state;
    bool is_chunked;
    uint64_t remaining; // of the body or the chunk
    GByteArray *line;   // the start of one that an earlier read has left unfinished
    bool is_line_cut;
} HttpReader;

// `began_earlier` says that the line's first bytes came with an earlier read.
typedef void HttpRequestHandler(void *context, Bytes method, Bytes target, bool began_earlier);

void http_reader_clear(HttpReader *reader);
// For one read, of which `unseen` bytes came after those given.
void http_reader_feed(HttpReader *reader, Bytes bytes, uint64_t unseen, HttpRequestHandler *handle,
                      void *context);

// Whether more is sure to come of the request that was handled last.
static inline bool http_reader_is_in_request(const HttpReader *reader) {
    return reader->state != HTTP_BETWEEN && reader->state != HTTP_LOST;
}

static inline bool http_reader_is_in_first_line(const HttpReader *reader) {
    return reader->state == HTTP_BETWEEN && reader->line;
}
