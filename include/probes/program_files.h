// The files that hold a program's code, and the places in them where probes go.
#pragma once

#include "capture/uprobes.h"
#include "names/symbolizer.h"
#include "probes/breakpoint_site.h"

// All of MappedFile, with the executable first.
GPtrArray *program_files_of_map(const CodeMap *map);
// For a command that has yet to start, so that its first moments are not missed: such an array for
// each Haskell program that it names, as it may after `env` or within `sh -c`.
GPtrArray *program_files_of_command(ImageCache *images, char *const *command);
// Whether a process that is none of the target's has the same executable or library.
bool program_file_has_other_users(const MappedFile *file, bool is_library, const Target *target);

// The one that holds GHC's runtime, or NULL.
MappedFile *program_files_runtime(ImageCache *images, const GPtrArray *files);

RtsLayout program_files_layout(ImageCache *images, const GPtrArray *files);

// Adds the point for the function at `entry`, unless it is there already.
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
