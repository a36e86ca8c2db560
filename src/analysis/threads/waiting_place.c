#include "analysis/threads/waiting_place.h"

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
