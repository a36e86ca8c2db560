// The kernel's reports of mappings, execs, forks and exits, from every CPU.
#pragma once

#include "process/mapped_file.h"

#include <sys/types.h>

typedef enum {
    CHANGE_MAPPING,
    CHANGE_EXEC,
    CHANGE_FORK,
    CHANGE_EXIT,
    CHANGE_LOST, // some reports are missing
} ChangeKind;

typedef struct {
    uint64_t time;
    ChangeKind kind;
    pid_t pid;
    pid_t parent;          // of a fork
    MappingReport mapping; // its path is `text`
    char text[];           // of an exec, the program's name
} ProcessChange;

typedef struct Sideband Sideband;

Sideband *sideband_create(bool wakes, GError **error);
void sideband_destroy(Sideband *sideband);
// If it `wakes`: a descriptor that a new report makes readable.
int sideband_wakeup(const Sideband *sideband);

// Appends new ProcessChanges, in no particular order.
void sideband_drain(Sideband *sideband, GPtrArray *changes);
