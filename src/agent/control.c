// A message is the magic, a version, a namespace behind its length, and a command's number.
#include "agent/control.h"

#define MAGIC "\xf0\x9e\x97\x8c"
#define MAGIC_BYTES (sizeof MAGIC - 1)
#define PROTOCOL_VERSION 0
#define NAMESPACE "ghc-stack-profiler"

ControlCommand control_take(GByteArray *received) {
    ControlCommand command = CONTROL_NONE;
    size_t used = 0;
    while (command == CONTROL_NONE && used < received->len) {
        Cursor cursor = cursor_over((Bytes){received->data + used, received->len - used});
        if (memcmp(cursor.at, MAGIC, MIN(cursor.remaining, MAGIC_BYTES)) != 0) {
            used++;
            continue;
        }
        cursor_bytes(&cursor, MAGIC_BYTES);
        if (cursor_big_endian(&cursor, 1) != PROTOCOL_VERSION) {
            used += MAGIC_BYTES;
            continue;
        }
        Bytes name = cursor_bytes(&cursor, cursor_big_endian(&cursor, 1));
        uint64_t number = cursor_big_endian(&cursor, 1);
        if (cursor.failed)
            break;
        used = received->len - cursor.remaining;
        if (name.size == strlen(NAMESPACE) && memcmp(name.data, NAMESPACE, name.size) == 0 &&
            number <= CONTROL_STOP)
            command = (ControlCommand)number;
    }
    g_byte_array_remove_range(received, 0, (guint)used);
    return command;
}
