// The formats that a profile can be exported to. Each writes to a stream whose errors its caller
// checks.
#pragma once

#include "analysis/query/source.h"
#include "eventlog/heap_profile.h"

#include <stdio.h>

typedef enum {
    EVENTLOG_STACKS_0_5,
    EVENTLOG_STACKS_0_4,
    EVENTLOG_COST_CENTRES,
    EVENTLOG_TIMELINE, // no binary messages, on which ThreadScope's list of events fails
} EventlogStyle;

typedef struct {
    EventlogStyle eventlog_style;
    const char *merge_into; // the program's own eventlog, or NULL
    HeapBreakdown heap_breakdown;
    bool only_chosen_event; // an eventlog otherwise gets every event of the recording
} ExportOptions;

typedef bool Exporter(const Source *source, const ExportOptions *options, FILE *out,
                      GError **error);

Exporter export_eventlog;
Exporter export_folded;
Exporter export_html;
Exporter export_perf_script;
Exporter export_pprof;
Exporter export_speedscope;
Exporter export_svg;

typedef struct {
    const char *name;
    const char *suffixes; // with spaces between
    bool is_binary;
    Exporter *write;
} Format;

const Format *format_named(const char *name, GError **error);
// NULL if the path's suffix says nothing.
const Format *format_of_path(const char *path);
