// The options that all commands share which sample a live target.
#pragma once

#include "cli/reading.h"
#include "collector/collector.h"

typedef struct {
    CollectorOptions collector;
    GPtrArray *pids;
    bool all;
    GPtrArray *events;
    double frequency;
    uint64_t duration;
} LiveSettings;

extern const Option target_options[];
extern const Option sampling_options[];

#define LIVE_GROUPS(type, field)                                                                   \
    {"Target (or -- COMMAND)", target_options, offsetof(type, field)},                             \
        {"Sampling", sampling_options, offsetof(type, field)}, {                                   \
        "Names", symbol_options, offsetof(type, field) + offsetof(LiveSettings, collector.symbols) \
    }

#define NO_INFERRED_OPTION(offset)                                                                 \
    { "no-inferred", 0, NULL, parse_flag, offset, "follow no continuations to infer callers" }

#define MAX_STACK_OPTION(offset)                                                                   \
    {                                                                                              \
        "max-stack", 0, "SIZE", parse_size, offset,                                                \
            "copy at most this much of a stack (4m, less above 16 CPUs; 512k in a dump)", 0x1p12,  \
            0x1p24                                                                                 \
    }

// Checks the settings against each other, and fills in the defaults. Returns the EventRequests,
// which the settings then refer to; or NULL.
GArray *live_settings_complete(LiveSettings *settings, char **command, GError **error);
