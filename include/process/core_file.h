// A process as a core dump holds it.
#pragma once

#include "binary/binary.h"
#include "process/code_map.h"
#include "process/paused_thread.h"

#include "base/memory.h"

typedef struct {
    Binary *dump;
    pid_t pid;
    char name[17];
    GArray *threads; // of PausedThread
    GArray *files;   // of Mapping: all that are backed by a file, code or not
    CodeMap *map;
} CoreFile;

CoreFile *core_file_open(const char *path, GError **error);
void core_file_destroy(CoreFile *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CoreFile, core_file_destroy)

// What the dump leaves out is read from the files that were mapped.
Memory core_file_memory(const CoreFile *core);
// Of MemoryRegion, sorted.
GArray *core_file_regions(const CoreFile *core);
