// ghc-spy's own records, which travel in user binary messages. docs/format.md has their fields.
#pragma once

#include "eventlog/events.h"

#define RECORD_MAGIC "GSpy"

enum {
    RECORD_MAGIC_BYTES = 4,
    RECORD_HEAD_BYTES = RECORD_MAGIC_BYTES + 2, // then a version and a kind
    RECORD_VERSION = 1,
    RECORD_CONTINUES = 0x80, // added to the kind: the next message has more of this record
};

typedef enum {
    RECORD_INFO = 1,
    RECORD_FILE,
    RECORD_PROCESS,
    RECORD_LOCATION,
    RECORD_SAMPLE,
    RECORD_PROGRESS,
    RECORD_FIGURES,
    // The first event has the kinds above. The others have kinds of their own, which a reader that
    // knows of only one event skips, and so never adds bytes to nanoseconds.
    RECORD_FURTHER_EVENT,
    RECORD_FURTHER_SAMPLE,
    RECORD_METRICS,
    RECORD_MARKER_SOURCE,
    RECORD_PAUSE,
} RecordKind;

#define MAX_RECORD_BYTES (32 * MIB)
#define MAX_INLINED_FRAMES 256

static inline bool is_record(const LogEvent *event) {
    return event->type == EVENT_USER_BINARY && event->payload.size >= RECORD_HEAD_BYTES &&
           memcmp(event->payload.data, RECORD_MAGIC, RECORD_MAGIC_BYTES) == 0;
}

// With RECORD_CONTINUES, if that is set. 0 for any other event.
static inline unsigned record_kind(const LogEvent *event) {
    return is_record(event) ? event->payload.data[RECORD_HEAD_BYTES - 1] : 0;
}

static inline Bytes record_fields(const LogEvent *event) {
    return (Bytes){event->payload.data + RECORD_HEAD_BYTES,
                   event->payload.size - RECORD_HEAD_BYTES};
}

// If the event tells the source of the next marker: its Haskell thread. Else 0.
static inline uint64_t record_marker_thread(const LogEvent *event) {
    if (record_kind(event) != RECORD_MARKER_SOURCE)
        return 0;
    Cursor cursor = cursor_over(record_fields(event));
    cursor_varint(&cursor);
    return cursor_varint(&cursor);
}
