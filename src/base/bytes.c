#include "base/bytes.h"

Bytes cursor_bytes(Cursor *cursor, uint64_t size) {
    if (size > cursor->remaining) {
        cursor->failed = true;
        cursor->remaining = 0;
        return (Bytes){0};
    }
    Bytes bytes = {cursor->at, size};
    if (size > 0)
        cursor->at += size;
    cursor->remaining -= size;
    return bytes;
}

Bytes cursor_rest(Cursor *cursor) {
    return cursor_bytes(cursor, cursor->remaining);
}

uint64_t cursor_big_endian(Cursor *cursor, size_t width) {
    Bytes bytes = cursor_bytes(cursor, width);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | bytes.data[i];
    return value;
}

uint64_t cursor_varint(Cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_big_endian(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

Bytes cursor_counted(Cursor *cursor) {
    return cursor_bytes(cursor, cursor_varint(cursor));
}

const char *cursor_string(Cursor *cursor) {
    size_t length = cursor->remaining ? strnlen((const char *)cursor->at, cursor->remaining) : 0;
    Bytes bytes = cursor_bytes(cursor, length + 1);
    return bytes.data ? (const char *)bytes.data : "";
}

void append_bytes(GByteArray *out, const void *data, size_t size) {
    g_byte_array_append(out, data, (guint)size);
}

void append_big_endian(GByteArray *out, uint64_t value, size_t width) {
    uint64_t swapped = GUINT64_TO_BE(value);
    append_bytes(out, (const uint8_t *)&swapped + sizeof swapped - width, width);
}

void append_varint(GByteArray *out, uint64_t value) {
    uint8_t encoded[10];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        encoded[size++] = (uint8_t)(value | 0x80);
    encoded[size++] = (uint8_t)value;
    append_bytes(out, encoded, size);
}

void append_counted(GByteArray *out, const char *string) {
    size_t length = string ? strlen(string) : 0;
    append_varint(out, length);
    append_bytes(out, string, length);
}

void append_terminated(GByteArray *out, const char *string) {
    append_bytes(out, string ? string : "", string ? strlen(string) + 1 : 1);
}

char *bytes_to_hex(Bytes bytes) {
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < bytes.size; i++)
        g_string_append_printf(hex, "%02x", bytes.data[i]);
    return g_string_free(hex, false);
}

Bytes bytes_part(Bytes whole, uint64_t offset, uint64_t size) {
    Cursor cursor = cursor_over(whole);
    cursor_bytes(&cursor, offset);
    return cursor_bytes(&cursor, size);
}
