// The roots of a running runtime's state, found without symbols among its static variables.
#pragma once

#include "base/memory.h"
#include "profile/sample.h"
#include "rts/code_index.h"

#define MAX_CAPABILITIES 1024

// What must be known of the runtime's file before its roots can be found.
typedef struct {
    Extent variables; // its .bss, as loaded
    unsigned version;
    uint32_t header_extra;
} RuntimeFile;

typedef struct {
    RuntimeFile file;
    uint64_t generations;
    uint32_t generation_bytes;
    uint32_t generation_count;
    uint32_t capability_count;
    uint64_t capabilities[MAX_CAPABILITIES];
} Heap;

// `bias` is how far from its link-time addresses the file is loaded.
RuntimeFile runtime_file_describe(const CodeIndex *index, uint64_t bias);
// False while the runtime is starting or after it has stopped.
bool heap_find(const Memory *memory, const RuntimeFile *file, Heap *out);
// False once the process has exited, or runs another program.
bool heap_is_alive(const Heap *heap, const Memory *memory);
// Copies the variables, as words.
GArray *runtime_file_read_variables(const RuntimeFile *file, const Memory *memory);

uint64_t heap_generation(const Heap *heap, uint32_t number);
uint32_t heap_collections(const Heap *heap, const Memory *memory, uint32_t generation);
uint32_t heap_all_collections(const Heap *heap, const Memory *memory);
// Where a capability counts the words that it has allocated, and keeps its block for pinned
// objects.
uint64_t heap_allocation_counter(const Heap *heap, uint64_t capability);
uint64_t heap_pinned_block_field(const Heap *heap, uint64_t capability);
uint64_t heap_allocated_bytes(const Heap *heap, const Memory *memory);
