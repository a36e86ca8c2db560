// Reads the info table of a frame or a closure, given its code address.
#pragma once

#include "base/memory.h"
#include "binary/binary.h"
#include "rts/layout.h"

typedef struct {
    uint32_t type;  // 0 if the address is no return point
    uint32_t words; // header included; for RET_FUN and RET_BCO only the fixed part
} FrameShape;

// The closures that have some code as their first word.
typedef struct {
    uint32_t type;  // 0 unless they are functions, thunks or partial applications
    uint32_t arity; // of a function
} EntryShape;

// Whether code with a table of that type can start at such an address.
static inline bool info_may_lie_at(uint64_t code, uint32_t type) {
    return code %
               (type == TYPE_RET_SMALL || type == TYPE_RET_BIG ? SMALLEST_CODE_ALIGNMENT : WORD) ==
           0;
}

// In a table's last half word: the offset of its SRT is in a word of its own. That word is the
// lowest of a thunk's or a frame's table, and lies just below a function's arity.
#define SRT_IN_OWN_WORD 1

// The size of that word in the table of a function, a thunk or a return point; or 0.
uint64_t info_srt_word_bytes(const Binary *binary, uint64_t code);

Memory binary_memory(const Binary *binary);

// False unless a table may lie below `code`.
bool info_table_read(const Memory *memory, uint64_t code, InfoTable *out);
// The closure type of the table below `code`, or 0.
uint32_t info_type(const Memory *memory, uint64_t code);
FrameShape info_frame_shape(const Memory *memory, uint64_t code);
EntryShape info_entry_shape(const Binary *binary, uint64_t code);
// Whether the frame's payload is one word that is no pointer.
bool info_frame_holds_one_word(const Memory *memory, uint64_t code);
// Whether `code` is the entry of a function, thunk or constructor.
bool info_is_entry(const Binary *binary, uint64_t code);

// The runtime's own name for the frames of a type that compiled code never defines, or NULL.
const char *info_runtime_frame_name(uint32_t type);
