// Reading untrusted bytes through a bounded cursor, and the matching writers.
#pragma once

#include "base/base.h"

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

// A read past the end yields zeros and sets `failed`, so a parser checks once, at its end.
typedef struct {
    const uint8_t *at;
    size_t remaining;
    bool failed;
} Cursor;

static inline Cursor cursor_over(Bytes bytes) {
    return (Cursor){.at = bytes.data, .remaining = bytes.size};
}

static inline Bytes bytes_of_array(const GByteArray *array) {
    return (Bytes){array->data, array->len};
}

// Empty unless all of it lies in `whole`.
Bytes bytes_part(Bytes whole, uint64_t offset, uint64_t size);

Bytes cursor_bytes(Cursor *cursor, uint64_t size);
Bytes cursor_rest(Cursor *cursor);
uint64_t cursor_big_endian(Cursor *cursor, size_t width);
uint64_t cursor_varint(Cursor *cursor);
// Bytes preceded by their count as a varint.
Bytes cursor_counted(Cursor *cursor);
// A NUL-terminated string; "" on failure.
const char *cursor_string(Cursor *cursor);

void append_bytes(GByteArray *out, const void *data, size_t size);
void append_big_endian(GByteArray *out, uint64_t value, size_t width);
void append_varint(GByteArray *out, uint64_t value);
// `string` may be NULL, which is written as "".
void append_counted(GByteArray *out, const char *string);
void append_terminated(GByteArray *out, const char *string);

// Unaligned loads in the machine's own order, from bytes already known to be in range.
static inline uint64_t load_u64(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t load_u32(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

// A signed 32-bit displacement, ready to add to an address.
static inline uint64_t load_displacement(const uint8_t *at) {
    return (uint64_t)(int64_t)(int32_t)load_u32(at);
}

char *bytes_to_hex(Bytes bytes);
