// A file that a process runs code from, held open because the process may be gone when we read it.
// Counted, and shared between threads and between the processes that map it.
#pragma once

#include "binary/binary.h"

#include <sys/stat.h>

// One executable mapping, as the kernel describes it.
typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    const char *path;
    uint64_t time; // when the mapping was seen to exist
} MappingReport;

typedef struct {
    uint64_t serial; // never reused
    int fd;          // -1 if the file could not be found
    int root;        // the process's root directory, or OWN_ROOT
    char *path;      // under that root
    uint64_t device;
    uint64_t inode;
    struct stat status;
    unsigned references;
} MappedFile;

// NULL for anonymous memory.
MappedFile *mapped_file_open(pid_t pid, const MappingReport *mapping);
// For a file that a core dump names.
MappedFile *mapped_file_open_path(const char *path);
MappedFile *mapped_file_ref(MappedFile *file);
void mapped_file_unref(MappedFile *file);

// True once the file has been rewritten in place, and no longer holds the code that ran.
bool mapped_file_changed(const MappedFile *file);
// Reads it afresh. NULL if `file` is, or if it is missing, has been rewritten or is not ELF.
Binary *mapped_file_binary(const MappedFile *file);
