// Reading one field of a heap object at a time, for the files that follow what a thread waits for.
// A pointer to an object may carry a tag in its low bits. A failed read gives 0.
#pragma once

#include "rts/info_table.h"
#include "rts/live/runtime.h"

typedef struct {
    const Runtime *runtime;
    const Memory *memory;
} ObjectReader;

static inline uint64_t object_address(uint64_t pointer) {
    return pointer & -(uint64_t)WORD;
}

static inline uint64_t object_code(const ObjectReader *reader, uint64_t pointer) {
    return memory_field(reader->memory, object_address(pointer), WORD);
}

static inline uint32_t object_type(const ObjectReader *reader, uint64_t pointer) {
    return info_type(reader->memory, object_code(reader, pointer));
}

// `offset` is the field's in a build without profiling.
static inline uint64_t object_field(const ObjectReader *reader, uint64_t pointer, uint64_t offset) {
    uint64_t fields = object_address(pointer) + reader->runtime->file.layout.header_extra;
    return memory_field(reader->memory, fields + offset, WORD);
}

// The runtime ends its lists, and marks its empty fields, with static constructors.
static inline bool type_is_list_end(uint32_t type) {
    return type >= TYPE_CONSTRUCTOR && type < TYPE_FUNCTION;
}

// The runtime's code and static objects lie a little below its variables, and the heap far from
// them. So this spares most reads when only the former are of interest.
static inline bool may_be_in_runtime(const ObjectReader *reader, uint64_t address) {
    return reader->runtime->file.variables.end - address < UINT32_MAX / 2;
}
