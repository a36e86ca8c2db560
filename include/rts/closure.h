// Closures, the objects of the Haskell heap: how large each is, and which of its words are
// pointers. Positions are in words, from the header at 0.
#pragma once

#include "base/memory.h"
#include "rts/version.h"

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

// The words from one entry of a transaction's log to the next.
uint32_t closure_log_stride(const RtsLayout *layout);

static inline uint32_t closure_extra_words(const RtsLayout *layout) {
    return layout->header_extra / WORD;
}

// The position of one of the fields of closure_layout.h.
static inline uint32_t closure_position(const RtsLayout *layout, uint32_t field) {
    return (field + layout->header_extra) / WORD;
}

static inline bool bitmap_has_pointer(const Bitmap *bitmap, uint64_t index) {
    return index < bitmap->size && !(bitmap->bits[index / 64] >> index % 64 & 1);
}
