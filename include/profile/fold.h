// From a sample's locations to the frames that a view shows.
#pragma once

#include "profile/sample.h"

// The longest run of frames that is recognised as recursion when it repeats.
#define MAX_CYCLE_FRAMES 32

typedef struct {
    const Frame *frame;
    const Location *location; // NULL for a frame that a reader added
    uint32_t repeats;         // how many real frames this one stands for
    uint32_t updates;         // how many thunks were under evaluation directly above those
} ShownFrame;

typedef struct {
    ShownFrame *frames; // root first
    size_t depth;
    size_t capacity;
} ShownStack;

typedef struct {
    bool raw; // keep runtime return frames and recursion
    bool (*hides)(void *context, const Frame *frame);
    void *context;
} FoldRules;

// Appends the sample's frames to `out`. Folding drops only immediate repetitions, so it loses
// no function and makes up no call.
void fold_sample(const Sample *sample, const FoldRules *rules, ShownStack *out);

// The last prefix that was folded.
typedef struct {
    uint64_t id;
    ShownStack shown;
} FoldedPrefix;

// Replaces `out` with the sample folded by the usual rules, at no cost for a prefix that is known.
void fold_sample_reusing(const Sample *sample, FoldedPrefix *known, ShownStack *out);

void shown_stack_append(ShownStack *stack, ShownFrame frame);
void shown_stack_push(ShownStack *stack, const Frame *frame, const Location *location);
void shown_stack_clear(ShownStack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShownStack, shown_stack_clear)
