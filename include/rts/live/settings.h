// The options that a program's runtime is running with, and its counts of sparks.
#pragma once

#include "rts/live/runtime.h"

typedef enum { COLLECTOR_COPYING, COLLECTOR_COMPACTING, COLLECTOR_NONMOVING } CollectorKind;

// What the program lets +RTS and GHCRTS do, as -rtsopts chose when it was linked.
typedef enum {
    RTS_OPTIONS_UNKNOWN,
    RTS_OPTIONS_NONE,
    RTS_OPTIONS_IGNORED,
    RTS_OPTIONS_SOME, // GHC's default: little more than --info and -N
    RTS_OPTIONS_ALL,
} RtsOptionsPolicy;

typedef struct {
    uint32_t capabilities;  // -N
    uint32_t generations;   // -G
    uint64_t nursery_bytes; // -A, for each capability
    uint64_t idle_gc_delay; // -I, in nanoseconds; 0 if there are no idle collections
    CollectorKind collector;
    bool is_threaded;
    bool collects_in_parallel;
    RtsOptionsPolicy rts_options;
} RuntimeSettings;

// False if the runtime's flags cannot be found.
bool runtime_settings_read(const Runtime *runtime, const Memory *memory, RuntimeSettings *out);
// As the topic "settings" spells them. The second is NULL for RTS_OPTIONS_UNKNOWN.
const char *collector_kind_name(CollectorKind kind);
const char *rts_options_policy_name(RtsOptionsPolicy policy);

enum { SPARK_COUNT_KINDS = 6 };

// What +RTS -s tells of sparks, summed over the capabilities.
typedef struct {
    uint64_t counts[SPARK_COUNT_KINDS];
} SparkCounts;

// "created", "dud", "overflowed", "converted", "gcd" and "fizzled", in the order of the counts.
extern const char *const spark_count_names[SPARK_COUNT_KINDS];

// False if the runtime is not threaded, and so has no sparks, or if they cannot be read.
bool runtime_sparks_read(const Runtime *runtime, const Memory *memory, SparkCounts *out);
