// What user space has learnt of some code by reading it (see code/flow.h), so that a sampler copies
// only the closures that may be continuations, and none at all in code that has none.
//
// The table is a cache, with no lock. A hint that is missing makes a sampler copy more. One that is
// of another program's code at the same address may make it miss a caller, and is then replaced.
#pragma once

#include "arch/registers.h"

#include <linux/types.h>

enum {
    CODE_HINT_BITS = 15,
    CODE_HINT_COUNT = 1 << CODE_HINT_BITS,
    // In a set of what some code holds, the registers come first, and then the words from Sp.
    FIRST_WORD_BIT = REGISTER_COUNT,
    MAX_CLOSURE_WORDS = 56,
};

// Each kind of hint has HINT_KNOWN, and a bit for each word or register that is worth following.
typedef enum {
    HINT_OF_CLOSURE, // above those bits, how many words that takes
    HINT_OF_FRAME,   // below them, twice its size in words
    HINT_OF_RUNNING, // also HINT_APPLIES
} HintKind;

enum {
    HINT_KNOWN = 1,
    HINT_APPLIES = 2, // it is the runtime's code for calling the unknown function in R1
};

typedef struct {
    __u64 check; // its key, mixed with the hint so that half of a write does not pass for one
    __u64 hint;
} CodeHint;

static inline __u64 hint_key(HintKind kind, __u64 code) {
    return code ^ (__u64)kind << 60;
}

static inline __u64 hint_slot(__u64 key) {
    return (key ^ key >> 58) * 0x9e3779b97f4a7c15ULL >> (64 - CODE_HINT_BITS);
}
