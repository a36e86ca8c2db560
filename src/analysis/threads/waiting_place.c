#include "analysis/threads/waiting_place.h"

#include "analysis/query/own_code.h"

const Frame *waiting_place(const ShownStack *stack) {
    const Frame *innermost = NULL;
    for (size_t i = stack->depth; i-- > 0;) {
        const Frame *frame = stack->frames[i].frame;
        if (frame->kind != FRAME_HASKELL)
            continue;
        if (!frame_is_plumbing(frame))
            return frame;
        innermost = innermost ? innermost : frame;
    }
    return innermost;
}

const Frame *own_waiting_place(GHashTable *packages, const ShownStack *stack) {
    const Frame *own = own_place(packages, stack);
    return own ? own : waiting_place(stack);
}
