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
} RecordKind;

#define MAX_RECORD_BYTES (32 * MIB)
#define MAX_INLINED_FRAMES 256
