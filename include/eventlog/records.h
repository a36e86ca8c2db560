// ghc-spy's own records, which travel in user binary messages. docs/format.md has their fields.
#pragma once

#include "base/base.h"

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
} RecordKind;

#define MAX_RECORD_BYTES (32 * MIB)
#define MAX_INLINED_FRAMES 256
