// The messages of ghc-stack-profiler, which existing tools read.
#pragma once

#include "eventlog/event_writer.h"
#include "profile/fold.h"

typedef enum {
    WIRE_0_5,
    WIRE_0_4, // threads have 32 bits, and a string's length is in code points
} WireFormat;

enum {
    MESSAGE_VERSION = 0xffc0,
    MESSAGE_LAST_CHUNK = 0xffca,
    MESSAGE_EARLIER_CHUNK = 0xffcb,
    MESSAGE_STRING = 0xffcc,
    MESSAGE_SOURCE_LOCATION = 0xffcd,
};

enum { ENTRY_INFO_TABLE = 1, ENTRY_NAMED, ENTRY_NAMED_WITH_SOURCE };

typedef struct StackMessageWriter StackMessageWriter;

StackMessageWriter *stack_message_writer_create(EventWriter *events, WireFormat format);
void stack_message_writer_destroy(StackMessageWriter *writer);

// Defines any new names first.
void stack_message_write(StackMessageWriter *writer, const Sample *sample, const ShownStack *stack);
