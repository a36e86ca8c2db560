#include "eventlog/stack_codec.h"

// Deeper stacks all use slot 0, which bounds a reader's memory.
#define DEEPEST_IN_ANY_SLOT (256 * KIB)
#define RECENT_POSITIONS 256
#define SHORTEST_COPY 3

void stack_history_clear(StackHistory *history) {
    for (size_t i = 0; i < STACK_SLOTS; i++)
        g_free(history->slots[i].ids);
    *history = (StackHistory){0};
}

static void resize(IdStack *stack, size_t depth) {
    if (depth > stack->capacity) {
        stack->capacity = MAX(depth, 2 * stack->capacity);
        stack->ids = g_renew(uint32_t, stack->ids, stack->capacity);
    }
    stack->depth = depth;
}

static size_t choose_slot(const Sample *sample) {
    uint64_t thread =
        sample->haskell_thread ? sample->haskell_thread : ~(uint64_t)sample->os_thread;
    return sample->depth > DEEPEST_IN_ANY_SLOT
               ? 0
               : (thread + 17ULL * sample->process->id) % STACK_SLOTS;
}

void stack_encode(StackHistory *history, const Sample *sample, GByteArray *out,
                  void (*define)(void *context, const Location *location), void *context) {
    size_t slot = choose_slot(sample);
    IdStack *previous = &history->slots[slot];
    const Location *const *stack = sample->stack;
    size_t shared = sample->prefix.id == previous->prefix_id ? sample->prefix.depth : 0;
    previous->prefix_id = sample->prefix.id;
    while (shared < MIN(previous->depth, sample->depth) &&
           previous->ids[shared] == stack[shared]->id)
        shared++;
    append_varint(out, slot);
    append_varint(out, sample->depth);
    append_varint(out, shared);
    resize(previous, sample->depth);

    uint32_t after_last_use[RECENT_POSITIONS] = {0};
    for (size_t at = shared; at < sample->depth;) {
        uint32_t *recent = &after_last_use[stack[at]->id % RECENT_POSITIONS];
        size_t distance = *recent ? at + 1 - *recent : 0;
        size_t length = 0;
        while (distance && at + length < sample->depth &&
               stack[at + length] == stack[at + length - distance])
            length++;
        *recent = (uint32_t)at + 1;
        if (length >= SHORTEST_COPY) {
            append_varint(out, distance << 1 | 1);
            append_varint(out, length);
        } else {
            define(context, stack[at]);
            append_varint(out, (uint64_t)stack[at]->id << 1);
            length = 1;
        }
        for (; length > 0; length--, at++)
            previous->ids[at] = stack[at]->id;
    }
}

static bool decode_steps(IdStack *stack, size_t at, Cursor *cursor) {
    while (at < stack->depth && !cursor->failed) {
        uint64_t step = cursor_varint(cursor);
        if (!(step & 1)) {
            stack->ids[at++] = (uint32_t)(step >> 1);
            continue;
        }
        uint64_t distance = step >> 1;
        uint64_t length = cursor_varint(cursor);
        if (distance == 0 || distance > at || length > stack->depth - at)
            return false;
        for (; length > 0; length--, at++)
            stack->ids[at] = stack->ids[at - distance];
    }
    return !cursor->failed;
}

const IdStack *stack_decode(StackHistory *history, Cursor *cursor, size_t *shared) {
    uint64_t slot = cursor_varint(cursor);
    uint64_t depth = cursor_varint(cursor);
    *shared = cursor_varint(cursor);
    if (slot >= STACK_SLOTS || depth > (slot == 0 ? MAX_STACK_DEPTH : DEEPEST_IN_ANY_SLOT))
        return NULL;
    IdStack *stack = &history->slots[slot];
    bool is_valid = *shared <= MIN(stack->depth, depth);
    resize(stack, depth);
    if (is_valid && decode_steps(stack, *shared, cursor))
        return stack;
    stack->depth = 0;
    return NULL;
}
