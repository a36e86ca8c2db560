// What `inspect` has found out about a program.
#pragma once

#include "names/sibling/sibling.h"
#include "rts/live/settings.h"

// How many of the addresses that were probed, spread evenly over Haskell code, got each kind of
// name.
typedef struct {
    uint64_t probes;
    uint64_t by_quality[NAME_QUALITY_COUNT];
    uint64_t private; // among those of NAME_MODULE
    uint64_t with_source;
} Coverage;

typedef struct {
    char *path;
    char *build_id;
    char *version; // of GHC; either may be NULL
    char *way;
    size_t haskell_libraries; // shared ones that it needs

    size_t symbols;
    bool is_stripped;
    bool has_debug_file;
    bool has_dwarf;
    size_t mapped_tables;
    size_t mapped_modules;
    size_t archives;
    size_t recovered_symbols;
    size_t guessed_spans;

    size_t exposed_symbols;
    char *sibling; // a sentence on the one that was given, or NULL
    SiblingScore sibling_score;

    Coverage coverage;
    Coverage own_coverage; // of the program's own modules

    // Only of a process.
    bool has_settings;
    bool has_sparks;
    RuntimeSettings settings;
    SparkCounts sparks;

    char *bpf_refusal; // NULL where sampling is permitted
    char *ptrace_refusal;
    GPtrArray *advice;
    bool gets_debug_information; // see Machine
} Inspection;
