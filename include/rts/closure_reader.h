// Reads closures from a target's memory, a field at a time. Pointers may be tagged, and a failed
// read gives 0. The census has a copy of the heap instead, and reads that in place: see closure.h.
#pragma once

#include "rts/info_table.h"
#include "rts/version.h"

#define MAX_INDIRECTIONS 8

typedef struct {
    const RtsLayout *layout;
    const Memory *memory;
} ClosureReader;

static inline uint64_t closure_code(const Memory *memory, uint64_t pointer) {
    return memory_field(memory, untag(pointer), WORD);
}

static inline uint32_t closure_type(const Memory *memory, uint64_t pointer) {
    return info_type(memory, closure_code(memory, pointer));
}

// `field` is one of closure_layout.h.
static inline uint64_t closure_field(const ClosureReader *reader, uint64_t pointer,
                                     uint64_t field) {
    return memory_field(reader->memory, untag(pointer) + reader->layout->header_extra + field,
                        WORD);
}

// The address of what lies beyond any indirections; for a thunk under evaluation, of its owner.
static inline uint64_t closure_follow(const ClosureReader *reader, uint64_t pointer) {
    for (int i = 0; i < MAX_INDIRECTIONS; i++) {
        if (!type_is_indirection(closure_type(reader->memory, pointer)))
            return untag(pointer);
        pointer = closure_field(reader, pointer, INDIRECTEE);
    }
    return 0;
}

// All zeros unless a plausible chunk lies there.
static inline StackChunk stack_chunk_read(const Memory *memory, uint64_t header_extra,
                                          uint64_t address) {
    uint64_t words[CHUNK_FRAMES / WORD];
    if (!memory_read(memory, address + header_extra, words, sizeof words))
        return (StackChunk){0};
    StackChunk chunk = stack_chunk(address, header_extra, words[CHUNK_SIZE_IN_WORDS / WORD],
                                   words[CHUNK_SP / WORD]);
    return chunk_is_sound(&chunk) ? chunk : (StackChunk){0};
}

static inline StackChunk thread_top_chunk(const ClosureReader *reader, uint64_t tso) {
    return stack_chunk_read(reader->memory, reader->layout->header_extra,
                            closure_field(reader, tso, TSO_STACK));
}

// 0 unless it is a thread.
static inline uint64_t thread_id_of(const ClosureReader *reader, uint64_t tso) {
    return closure_type(reader->memory, tso) == TYPE_TSO
               ? (uint32_t)closure_field(reader, tso, TSO_ID + reader->layout->tso_shift)
               : 0;
}
