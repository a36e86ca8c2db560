// A process's open descriptors, from its directory in /proc.
#pragma once

#include "process/procfs.h"

// Of uint32_t.
GArray *descriptors_list(int directory);
// 0 if they cannot be read.
uint64_t descriptors_count(int directory);

typedef struct {
    const char *kind; // such as "files" or "sockets"; NULL if no kind has the majority
    char *path;       // of the one file that most are of, or NULL. It is the target's data
} CommonDescriptors;

// What most of its newer descriptors are, from a sample of them.
CommonDescriptors descriptors_commonest(pid_t pid, int directory, uint64_t count);
