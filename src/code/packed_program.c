#include "code/packed_program.h"

#include "process/code_map.h"
#include "process/process.h"

// What `+RTS --info` prints first, which every runtime has among its constants.
#define RUNTIME_SIGNATURE "(\"GHC RTS\", \"YES\")"
// The runtime's code alone is larger.
#define LEAST_CODE_BYTES (128 * KIB)
#define MAX_SEARCHED_BYTES (512 * MIB)
#define STEP_BYTES MIB

static uint64_t unpacked_code_bytes(const GArray *regions) {
    uint64_t bytes = 0;
    for (guint i = 0; i < regions->len; i++) {
        const MemoryRegion *region = &g_array_index(regions, MemoryRegion, i);
        bytes += region->is_executable && !region->is_file ? region->end - region->start : 0;
    }
    return bytes;
}

// Blocks overlap, so that the signature is whole in one of them.
static bool has_signature(const Memory *memory, const MemoryRegion *region, uint64_t *budget) {
    const size_t length = strlen(RUNTIME_SIGNATURE);
    g_autofree uint8_t *block = g_malloc(STEP_BYTES);
    for (uint64_t at = region->start; at<region->end && * budget> 0; at += STEP_BYTES - length) {
        size_t size = MIN(STEP_BYTES, region->end - at);
        *budget -= MIN(*budget, size);
        if (!memory_read(memory, at, block, size))
            return false;
        if (memmem(block, size, RUNTIME_SIGNATURE, length))
            return true;
    }
    return false;
}

// Ordinary data is passed over: a program that merely reads a Haskell binary has it there.
bool packed_program_check(pid_t pid, GError **error) {
    g_autoptr(GArray) regions = memory_regions_read(pid);
    Memory memory = process_memory(pid);
    uint64_t budget = unpacked_code_bytes(regions) >= LEAST_CODE_BYTES ? MAX_SEARCHED_BYTES : 0;
    for (guint i = 0; i < regions->len && budget > 0; i++) {
        const MemoryRegion *region = &g_array_index(regions, MemoryRegion, i);
        if (region->is_file || (region->is_writable && !region->is_executable) ||
            !has_signature(&memory, region, &budget))
            continue;
        g_autoptr(Process) process = process_create(pid, NULL);
        return fail(error,
                    "process %d (%s) is a packed GHC program, whose code is in no file and cannot "
                    "be unwound or named; run it unpacked, as from 'upx -d FILE'",
                    pid, process->name);
    }
    return true;
}
