// The options and set-up that all commands share which read a recording.
#pragma once

#include "cli/moment.h"
#include "export/formats.h"
#include "names/recovery/name_search.h"

typedef struct {
    Selection selection;
    SymbolSources symbols;
    const char *program_log;
    const char *event;
    Moment from; // these two give the selection its times, once the recording is known
    Moment to;
    Moment at;
    const char *span;
    uint64_t slower_than;
    bool takes_plain_log;   // accepts a program's own log that has spans or pauses, and no samples
    bool skips_build_tools; // unless processes are chosen: see analysis/query/build_tools.h
} ReadingSettings;

extern const Option selection_options[]; // for ReadingSettings
extern const Option symbol_options[];    // for SymbolSources

#define READING_GROUPS(type, field)                                                                \
    {"Selection", selection_options, offsetof(type, field)}, {                                     \
        "Names", symbol_options, offsetof(type, field) + offsetof(ReadingSettings, symbols)        \
    }

// `path` may be NULL for the default.
bool reading_open(const ReadingSettings *settings, const char *path, Source *out, GError **error);
// The same without the notices about selections that match nothing: see selection_check.
bool reading_open_unchecked(const ReadingSettings *settings, const char *path, Source *out,
                            GError **error);
