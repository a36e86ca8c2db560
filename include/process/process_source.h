// A process to be read whole: a running one, or one that a core dump holds.
#pragma once

#include "process/code_map.h"
#include "process/core_file.h"
#include "process/pause.h"
#include "process/process.h"

typedef struct {
    char *name; // "process 1234", or the path of the core, for messages
    Process *process;
    CodeMap *map;
    Memory memory;           // of a running process, as it is at each read
    uint64_t main_stack_top; // or 0
    const char *core_path;   // NULL for a running process
    CoreFile *core;
    int address_space; // tells when a running process has left this program
} ProcessSource;

ProcessSource *process_source_attach(pid_t pid, GError **error);
ProcessSource *process_source_open_core(const char *path, GError **error);
void process_source_destroy(ProcessSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessSource, process_source_destroy)

// Fails once a running process has exited, or has started another program.
bool process_source_check(const ProcessSource *source, GError **error);
// A core, or a process that was stopped by a signal: it will be no different at the next try.
bool process_source_is_frozen(const ProcessSource *source);
// Of MemoryRegion, sorted.
GArray *process_source_regions(const ProcessSource *source);

// As pause_process, where a `budget` of 0 is DEFAULT_MAX_PAUSE. A core is copied once, with no
// deadline, in a pause of length 0.
PauseOutcome process_source_pause(ProcessSource *source, const PauseGuide *guide, uint64_t budget,
                                  PauseCopy *copy, void *context, uint64_t *length, GError **error);
