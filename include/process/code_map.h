// A process's executable mappings at one moment. Immutable and counted, so a queued snapshot
// keeps the map that it was taken under.
#pragma once

#include "binary/binary.h"
#include "process/mapped_file.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    MappedFile *file; // NULL for anonymous memory
} Mapping;

typedef struct {
    uint64_t serial;  // never reused
    GArray *mappings; // sorted
} CodeMap;

// Any mapping, code or not.
typedef struct {
    uint64_t start;
    uint64_t end;
    bool is_writable;
    bool is_file; // on a disk, so not a memfd
    bool is_executable;
} MemoryRegion;

// Of MemoryRegion, sorted. Empty if the process is gone.
GArray *memory_regions_read(pid_t pid);

CodeMap *code_map_create(void);
// NULL, with errno set, if the process's maps cannot be read.
CodeMap *code_map_read(pid_t pid);
// A new map: `map` with `mapping` laid over it.
CodeMap *code_map_with(const CodeMap *map, pid_t pid, const MappingReport *mapping);
CodeMap *code_map_ref(CodeMap *map);
void code_map_unref(CodeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_unref)

// Sets what to add to the file's own addresses, given a mapping of its code. False if it shows
// none.
bool mapping_bias(const Mapping *mapping, const Binary *binary, uint64_t *out);

const Mapping *code_map_find(const CodeMap *map, uint64_t address);
bool code_map_equal(const CodeMap *a, const CodeMap *b);
