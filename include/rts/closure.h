// Closures, the objects of the Haskell heap: how large each is, and which of its words are
// pointers. Positions are in words, from the header at 0.
#pragma once

#include "base/memory.h"
#include "rts/version.h"

// The types that layout.h does not name, from rts/include/rts/storage/ClosureTypes.h.
enum {
    CLOSURE_CONSTR_NOCAF = 7,
    CLOSURE_FUN_STATIC = 14,
    CLOSURE_AP = 24,
    CLOSURE_PAP = 25,
    CLOSURE_AP_STACK = 26,
    CLOSURE_IND = 27,
    CLOSURE_IND_STATIC = 28,
    CLOSURE_MVAR_CLEAN = 39,
    CLOSURE_MVAR_DIRTY = 40,
    CLOSURE_TVAR = 41,
    CLOSURE_ARRAY_CLEAN = 43,
    CLOSURE_ARRAY_DIRTY = 44,
    CLOSURE_FROZEN_ARRAY_DIRTY = 45,
    CLOSURE_FROZEN_ARRAY_CLEAN = 46,
    CLOSURE_MUT_VAR_CLEAN = 47,
    CLOSURE_MUT_VAR_DIRTY = 48,
    CLOSURE_WEAK = 49,
    CLOSURE_PRIM = 50,
    CLOSURE_MUT_PRIM = 51,
    CLOSURE_TREC_CHUNK = 54,
    CLOSURE_WHITEHOLE = 58,
    CLOSURE_SMALL_ARRAY_CLEAN = 59,
    CLOSURE_SMALL_ARRAY_DIRTY = 60,
    CLOSURE_SMALL_FROZEN_ARRAY_DIRTY = 61,
    CLOSURE_SMALL_FROZEN_ARRAY_CLEAN = 62,
    CLOSURE_COMPACT_REGION = 63,
    CLOSURE_CONTINUATION = 64,
    CLOSURE_TYPE_COUNT = 66,
};

// Fields, before a profiled build moves them by closure_extra_words.
enum {
    FIELD_FIRST = 1, // an indirection's target, a byte array's length, an update frame's thunk
    FIELD_CAF_LINK = 2,
    FIELD_CAF_CODE = 3, // the header that it had before it was evaluated
    FIELD_WEAK_KEY = 2,
    FIELD_WEAK_VALUE = 3,
    FIELD_WEAK_FINALIZER = 4,
    FIELD_WEAK_LINK = 5,
    WEAK_WORDS = 6,
    CAF_WORDS = 4,
};

// Which of some words are pointers: those below `size` whose bit is 0.
typedef struct {
    uint64_t size;
    const uint64_t *bits;
} Bitmap;

// What an info table says of all the closures, or stack frames, that it describes.
typedef struct {
    uint32_t type;
    uint32_t words; // 0 if each closure says for itself
    uint32_t first_pointer;
    uint32_t pointers;
    uint64_t srt;  // the static closure that leads to the CAFs which its code uses; or 0
    Bitmap bitmap; // of a frame's payload, or of a function's arguments
} ClosureInfo;

typedef struct {
    uint64_t first;
    uint64_t count;
} WordRange;

#define MAX_POINTER_RANGES 5

typedef struct {
    uint64_t words;
    WordRange pointers[MAX_POINTER_RANGES]; // unused ones are empty
    WordRange frames;                       // laid out as on a stack
    WordRange arguments;                    // laid out as the function in the word before them says
    WordRange log;                          // a transaction's entries: see closure_log_stride
} ClosureShape;

// `code` is the first word of a closure or frame. False if there is no info table below it.
bool closure_info_read(const Memory *memory, const RtsLayout *layout, uint64_t code,
                       ClosureInfo *out);
void closure_info_clear(ClosureInfo *info);

// For the closure at `address`, whose first `available` words are at `words`. False if its type is
// never in the heap, or if it claims to be longer.
bool closure_shape(const RtsLayout *layout, const ClosureInfo *info, uint64_t address,
                   const uint64_t *words, uint64_t available, ClosureShape *out);
// The bitmap of a bytecode object, whose length is `available`. Empty if it does not fit.
Bitmap closure_bytecode_bitmap(const RtsLayout *layout, const uint64_t *words, uint64_t available);

// Where a thread points to its label; or 0, where labels are kept outside the heap.
uint64_t closure_thread_label(const RtsLayout *layout);

// An entry of a transaction's log starts with this many pointers.
#define LOG_ENTRY_POINTERS 3
uint32_t closure_log_stride(const RtsLayout *layout);

static inline uint32_t closure_extra_words(const RtsLayout *layout) {
    return layout->header_extra / WORD;
}

static inline uint64_t untag(uint64_t pointer) {
    return pointer & -(uint64_t)WORD;
}

static inline bool bitmap_has_pointer(const Bitmap *bitmap, uint64_t index) {
    return index < bitmap->size && !(bitmap->bits[index / 64] >> index % 64 & 1);
}

static inline bool type_is_constructor(uint32_t type) {
    return type >= TYPE_CONSTRUCTOR && type < TYPE_FUNCTION;
}

static inline bool type_is_function(uint32_t type) {
    return type >= TYPE_FUNCTION && type < TYPE_THUNK;
}

static inline bool type_is_frame(uint32_t type) {
    return (type >= TYPE_RET_BCO && type <= TYPE_STOP_FRAME) ||
           (type >= TYPE_ATOMICALLY_FRAME && type <= TYPE_CATCH_STM_FRAME) ||
           type == TYPE_ANNOTATION_FRAME;
}

// A black hole is a thunk under evaluation while it points to one of these, and after that an
// indirection to the thunk's value.
static inline bool type_owns_black_holes(uint32_t type) {
    return type == TYPE_TSO || type == TYPE_BLOCKING_QUEUE || type == CLOSURE_WHITEHOLE;
}
