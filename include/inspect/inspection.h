// What can be known about a Haskell binary or process, and how to get better names for it.
#pragma once

#include "names/name_search.h"
#include "profile/frame.h"

#include <sys/types.h>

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

    // Of addresses spread evenly over its Haskell code.
    uint64_t probes;
    uint64_t by_quality[NAME_QUALITY_COUNT];
    uint64_t with_source;

    char *bpf_refusal; // NULL where sampling is permitted
    char *ptrace_refusal;
    GPtrArray *advice;
} Inspection;

Inspection *inspect_file(const char *path, const SymbolSources *sources, GError **error);
Inspection *inspect_process(pid_t pid, const SymbolSources *sources, GError **error);
void inspection_destroy(Inspection *inspection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inspection, inspection_destroy)
