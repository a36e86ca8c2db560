// Stacks as changes: what is shared with an earlier stack, and repeats, cost a few bytes.
#pragma once

#include "base/bytes.h"
#include "profile/sample.h"

#define STACK_SLOTS 64

typedef struct {
    uint32_t *ids; // root first
    size_t depth;
    size_t capacity;
    uint64_t prefix_id; // of the sample that was encoded last
} IdStack;

// The last stack of each slot. Writer and reader each keep one, in step.
typedef struct {
    IdStack slots[STACK_SLOTS];
} StackHistory;

void stack_history_clear(StackHistory *history);

// Calls `define` for each location that is spelled out, before which it may be new to the reader.
void stack_encode(StackHistory *history, const Sample *sample, GByteArray *out,
                  void (*define)(void *context, const Location *location), void *context);
// NULL if the bytes are not a stack. Its first `*shared` ids are as they were in its slot.
const IdStack *stack_decode(StackHistory *history, Cursor *cursor, size_t *shared);
