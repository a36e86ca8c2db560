// The roots of a running runtime's state, found without symbols among its static variables.
#pragma once

#include "base/memory.h"
#include "profile/sample.h"
#include "rts/closure_reader.h"
#include "rts/files/code_index.h"

#define MAX_CAPABILITIES 1024
#define MAX_SPARE_LISTS 16
#define MAX_VARIABLE_BYTES (64 * MIB)

// What must be known of the runtime's file before its roots can be found.
typedef struct {
    Extent variables; // its .bss, as loaded
    RtsLayout layout;
    uint64_t data_start; // of the initialised variables, which end where those begin
} RuntimeFile;

typedef struct {
    RuntimeFile file;
    uint64_t generations;
    uint32_t generation_bytes;
    uint32_t generation_count;
    uint32_t capability_count;
    uint64_t capabilities[MAX_CAPABILITIES];
    // The non-moving collector takes old threads off their generation's list while it marks. These
    // variables include the heads of the lists that it keeps them on.
    uint32_t spare_list_count;
    uint64_t spare_lists[MAX_SPARE_LISTS];
} Runtime;

// `bias` is how far from its link-time addresses the file is loaded.
RuntimeFile runtime_file_describe(const CodeIndex *index, uint64_t bias);
// False while the runtime is starting or after it has stopped.
bool runtime_find(const Memory *memory, const RuntimeFile *file, Runtime *out);
// The capability that lies among the variables, or 0. There is one only with -N1.
uint64_t runtime_static_capability(const RuntimeFile *file, const Memory *variables,
                                   const Memory *code);
// False once the process has exited, or runs another program.
bool runtime_is_alive(const Runtime *runtime, const Memory *memory);
// Copies the variables as words: at most so many bytes from their end, since the runtime is linked
// last.
GArray *runtime_file_read_variables(const RuntimeFile *file, const Memory *memory, uint64_t most);
uint64_t runtime_variable_address(const RuntimeFile *file, const GArray *words, guint index);

uint64_t runtime_generation(const Runtime *runtime, uint32_t number);
uint32_t runtime_collections(const Runtime *runtime, const Memory *memory, uint32_t generation);
uint32_t runtime_all_collections(const Runtime *runtime, const Memory *memory);
// Where a capability counts the words that it has allocated, and keeps its block for pinned
// objects.
uint64_t runtime_allocation_counter(const Runtime *runtime, uint64_t capability);
uint64_t runtime_pinned_block_field(const Runtime *runtime, uint64_t capability);
uint64_t runtime_allocated_bytes(const Runtime *runtime, const Memory *memory);

// The runtime's code and static closures lie a little below its variables, and the heap far from
// them. So this spares most reads when only the former are of interest.
static inline bool may_be_in_runtime(const Runtime *runtime, uint64_t address) {
    return runtime->file.variables.end - address < UINT32_MAX / 2;
}
