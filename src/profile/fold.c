#include "profile/fold.h"
#include "profile/combinators.h"

void shown_stack_append(ShownStack *stack, ShownFrame frame) {
    if (stack->depth == stack->capacity) {
        stack->capacity = MAX(64, 2 * stack->capacity);
        stack->frames = g_renew(ShownFrame, stack->frames, stack->capacity);
    }
    stack->frames[stack->depth++] = frame;
}

void shown_stack_push(ShownStack *stack, const Frame *frame, const Location *location) {
    shown_stack_append(stack, (ShownFrame){frame, location, .repeats = 1});
}

void shown_stack_clear(ShownStack *stack) {
    g_free(stack->frames);
    *stack = (ShownStack){0};
}

static bool runs_match(const ShownFrame *earlier, const ShownFrame *later, size_t length) {
    while (length-- > 0) {
        if (earlier[length].frame->name != later[length].frame->name)
            return false;
    }
    return true;
}

// If the stack ends in the same run of frames twice, merges the two. The later run replaces the
// earlier, so that the leaf keeps its own source line; but what is inferred replaces nothing that
// is not.
static void fold_repetition(ShownStack *stack, size_t first) {
    size_t longest = MIN((stack->depth - first) / 2, MAX_CYCLE_FRAMES);
    for (size_t length = 1; length <= longest; length++) {
        const ShownFrame *later = stack->frames + stack->depth - length;
        ShownFrame *earlier = stack->frames + stack->depth - 2 * length;
        if (!runs_match(earlier, later, length))
            continue;
        for (size_t i = 0; i < length; i++) {
            bool was_inferred = earlier[i].frame->is_inferred;
            if (was_inferred || !later[i].frame->is_inferred) {
                earlier[i].frame = later[i].frame;
                earlier[i].location = later[i].location;
                earlier[i].repeats = later[i].repeats + (was_inferred ? 0 : earlier[i].repeats);
            }
            earlier[i].updates += later[i].updates;
        }
        stack->depth -= length;
        return;
    }
}

// One past the innermost location outside the kernel.
static size_t user_depth(const Sample *sample) {
    size_t depth = sample->depth;
    while (depth > 0 && sample->stack[depth - 1]->frames[0].kind == FRAME_KERNEL)
        depth--;
    return depth;
}

// Adds the locations from `from` up to `to`. The sample's frames start at `first` in `out`.
static void fold_range(const Sample *sample, size_t from, size_t to, const FoldRules *rules,
                       ShownStack *out, size_t first) {
    size_t leaf = user_depth(sample) - 1;
    for (size_t i = from; i < to; i++) {
        const Location *location = sample->stack[i];
        if (location->role == ROLE_UPDATE && out->depth > first)
            out->frames[out->depth - 1].updates++;
        // Most of a deep stack is one return address repeated, which needs no search for a cycle.
        if (!rules->raw && out->depth > first && out->frames[out->depth - 1].location == location &&
            location->frame_count == 1 && location->role == ROLE_CODE) {
            out->frames[out->depth - 1].repeats++;
            continue;
        }
        bool shown = location->role == ROLE_CODE || (location->role == ROLE_RETURN && i == leaf);
        // A waiting `>>=` says nothing that the callers on either side of it do not.
        shown &= !location->is_inferred || !frame_is_monad_method(location->frames);
        if (!shown && !rules->raw)
            continue;
        for (uint32_t j = 0; j < location->frame_count; j++) {
            if (rules->hides && rules->hides(rules->context, &location->frames[j]))
                continue;
            shown_stack_push(out, &location->frames[j], location);
            if (!rules->raw)
                fold_repetition(out, first);
        }
    }
}

void fold_sample(const Sample *sample, const FoldRules *rules, ShownStack *out) {
    size_t first = out->depth;
    fold_range(sample, 0, sample->depth, rules, out, first);
    // With nothing left to charge it to, the sample keeps its leaf.
    if (out->depth == first && sample->depth > 0 && !rules->hides) {
        const Location *location = sample->stack[sample->depth - 1];
        shown_stack_push(out, location_innermost(location), location);
    }
}

void fold_sample_reusing(const Sample *sample, FoldedPrefix *known, ShownStack *out) {
    const FoldRules rules = {0};
    const StackPrefix *prefix = &sample->prefix;
    out->depth = 0;
    if (prefix->id && prefix->id != known->id) {
        known->id = prefix->id;
        known->shown.depth = 0;
        fold_range(sample, 0, prefix->depth, &rules, &known->shown, 0);
    }
    if (!prefix->id || known->shown.depth == 0) {
        fold_sample(sample, &rules, out);
        return;
    }
    for (size_t i = 0; i < known->shown.depth; i++)
        shown_stack_append(out, known->shown.frames[i]);
    fold_range(sample, prefix->depth, sample->depth, &rules, out, 0);
}
