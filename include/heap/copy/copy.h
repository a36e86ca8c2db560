// A copy of the heap at one instant, with all else that is needed to find what is alive in it.
//
// Each block lies at the same offset in the copy as in the heap, so a pointer is followed by a
// subtraction. Only blocks that may hold pointers are filled, and the rest take no memory.
#pragma once

#include "heap/copy/running.h"
#include "heap/copy/target.h"
#include "rts/live/blocks.h"
#include "rts/live/gc_roots.h"

// What is known of each block.
enum {
    BLOCK_USED = 1,
    BLOCK_HEAD = 2, // the first of its group
    BLOCK_OLD = 4,  // of the oldest generation, where only a major collection moves anything
    BLOCK_PINNED = 8,
    BLOCK_COMPACT = 16,
    BLOCK_NURSERY = 32,
    BLOCK_COPIED = 64,
    BLOCK_WANTED = 128, // is to be read in the pause, or was
};

typedef enum {
    MEGABLOCK_EMPTY, // or not yet seen
    MEGABLOCK_IN_USE,
    MEGABLOCK_SETTLED, // all its groups are old and full, and were copied before the pause
} MegablockState;

typedef enum {
    COPY_DONE,
    COPY_TOO_EARLY, // a collection is under way, or a thread is between two states: stop again
    COPY_OUTDATED,  // the heap has changed since this copy was made ready: start a new one
    COPY_UNREADABLE,
} CopyOutcome;

typedef struct {
    uint64_t start;
    uint64_t end;
    uint8_t *bytes;
} CopiedRange;

typedef struct {
    const HeapTarget *target;
    const Runtime *runtime;
    uint64_t base;     // the heap's address in the target
    uint64_t size;     // of the heap
    uint64_t capacity; // which the heap may grow to
    uint8_t *bytes;
    uint8_t *blocks;
    uint8_t *megablocks;
    BlockDescriptor *first_descriptors; // of the megablocks that are empty
    bool is_nonmoving;
    uint64_t *allowance; // of memory, from which each block is paid for before it is filled
    bool *is_paid;       // by block

    // What was copied while the program ran, for a short pause: see short_pause.c.
    bool is_prepared;
    uint32_t major_collections;
    uint8_t *early_blocks; // as `blocks`, where BLOCK_WANTED means that it must be read again
    uint32_t *early_fill;  // by a group's first block: its group_fill then, or 0
    bool *needs_proof;     // likewise: the pause leaves it out, so it must be compared afterwards
    unsigned failed_proofs;
    uint64_t quick_bytes; // so few are copied in the pause, which is simpler than proving them

    RootVariables variables;
    GArray *statics;    // of CopiedRange, sorted
    GArray *structures; // of CopiedRange: the generations and capabilities
    GArray *stable_pointers;
    uint64_t kept_cafs[MAX_CAF_LISTS];
    RunningThreads running;
    GArray *loose_words; // see loose_words.h; NULL unless the heap is non-moving
} HeapCopy;

void heap_copy_destroy(HeapCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapCopy, heap_copy_destroy)

// Reads the copy where it has the address, and otherwise the target: code never changes.
Memory heap_copy_memory(const HeapCopy *copy);
// The copy of the static data at `address`, or NULL unless it has all `size` bytes.
uint8_t *heap_copy_static(const HeapCopy *copy, uint64_t address, size_t size);
// Fills an array of CopiedRange.
bool copied_ranges_read(const GArray *ranges, const Memory *memory);
