// What the protobuf formats share: memory for a message's parts, its tables, and its packing.
#pragma once

#include "profile/event_traits.h"
#include "profile/stack_table.h"

#include <protobuf-c/protobuf-c.h>

// A stretch of a profile.
typedef struct {
    const ProfileInfo *info;
    const EventInfo *event;
    const CallTree *tree;
    StackRow *const *rows;
    size_t row_count;
    uint64_t start; // in nanoseconds since 1970
    uint64_t duration;
    size_t max_depth; // deeper stacks lose their root end; 0 for no limit
    bool is_for_server;
} ProfilePart;

typedef struct {
    GPtrArray *allocations;
    GPtrArray *strings; // the first is ""
    GHashTable *string_numbers;
    GPtrArray *frames; // those in use, as const Frame *
    GHashTable *frame_numbers;
} MessageBuilder;

void message_builder_init(MessageBuilder *builder);
void message_builder_clear(MessageBuilder *builder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MessageBuilder, message_builder_clear)

// A copy that lasts as long as the builder.
void *message_keep(MessageBuilder *builder, const void *data, size_t size);
#define MESSAGE_NEW(builder, type, ...)                                                            \
    ((type *)message_keep(builder, &(type){__VA_ARGS__}, sizeof(type)))

uint32_t message_string(MessageBuilder *builder, const char *string);
// The same for the name that marks an inferred caller, or else 0. Readers add up functions by their
// plain names, so this one goes where the linker's would.
uint32_t message_marked_name(MessageBuilder *builder, const Frame *frame);
// Replaces `out` with a row's frames, leaf first, as uint32_t numbers from 1.
void message_stack(MessageBuilder *builder, const ProfilePart *part, const StackRow *row,
                   GArray *out);

GBytes *message_pack(const ProtobufCMessage *message);
GBytes *bytes_gzipped(GBytes *plain);

// What pprof, Pyroscope and OpenTelemetry call an event's values.
typedef struct {
    char weight[64]; // such as "cpu" or "alloc_space"
    char period[64];
    const char *unit; // of both
} ProfileType;

// A server makes the weight's name part of a metric's, so for one it has only letters, digits and
// _.
ProfileType profile_type_of(const EventInfo *event, bool is_for_server);
