// Finding the GHC runtime among a process's files.
#pragma once

#include "code/image_cache.h"
#include "process/process_source.h"
#include "rts/live/runtime.h"

typedef struct {
    Image *image; // NULL if there is none
    RuntimeFile file;
} LoadedRuntime;

LoadedRuntime runtime_lookup(ImageCache *images, const CodeMap *map);
// Such as "GHC-9.6.6 rts_thr".
Text runtime_identifier(const Image *image);
// The mappings of a Haskell program. Fails if the process is closed to us, or is not one.
CodeMap *runtime_require(ImageCache *images, pid_t pid, GError **error);
// Of CodeMap: the process's, and those of its descendants that are Haskell programs. Fails unless
// it or one of them is one.
GPtrArray *runtime_require_in_tree(ImageCache *images, pid_t pid, GError **error);
// As runtime_require for the core dump at `core_path`, or if that is NULL for the running process.
ProcessSource *runtime_open_source(ImageCache *images, pid_t pid, const char *core_path,
                                   GError **error);
