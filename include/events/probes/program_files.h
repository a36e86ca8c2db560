// The files that hold a program's code, and the places in them where probes go.
#pragma once

#include "capture/bpf_probes.h"
#include "code/breakpoint_site.h"
#include "names/symbolizer.h"

// All of MappedFile, with the executable first.
GPtrArray *program_files_of_map(const CodeMap *map);
// For a command that has yet to start, so that its first moments are not missed. NULL unless it
// is a Haskell program, or names one among its arguments, as with `env` or `taskset`.
GPtrArray *program_files_of_command(ImageCache *images, char *const *command);

// The one that holds GHC's runtime, or NULL.
MappedFile *program_files_runtime(ImageCache *images, const GPtrArray *files);

RtsLayout program_files_layout(ImageCache *images, const GPtrArray *files);

// Whether a process has `mapped` another runtime than was `expected`, or another copy of a library
// that holds one of the points, which may be NULL.
bool program_files_are_displaced(ImageCache *images, const GPtrArray *expected,
                                 const GArray *points, const GPtrArray *mapped);

// Adds the point for the function at `entry` and its echoes, unless it is there already.
bool probe_points_add(GArray *points, MappedFile *file, const CodeIndex *index, uint64_t entry,
                      ProbeKind kind, BreakRule rule);

// A function of the runtime.
typedef struct {
    const char *symbol;
    ProbeKind kind;
    BreakRule rule;
    bool is_only_threaded;
} RuntimePoint;

// `wanted` ends with an empty element. Fails unless all are found.
bool probe_points_add_runtime(GArray *points, Symbolizer *symbolizer, const GPtrArray *files,
                              const RuntimePoint *wanted, GError **error);
