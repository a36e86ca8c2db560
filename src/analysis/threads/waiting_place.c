#include "analysis/threads/waiting_place.h"

static bool is_standard(const Frame *frame) {
    static const char *const packages[] = {"base", "ghc-internal", "ghc-prim", "stm", "async"};
    static const char *const modules[] = {"Control.Concurrent", "Control.Exception",
                                          "Control.Monad.STM", "UnliftIO."};
    for (size_t i = 0; i < G_N_ELEMENTS(packages); i++) {
        if (g_strcmp0(frame->package, packages[i]) == 0)
            return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        if (g_str_has_prefix(or_empty(frame->module), modules[i]))
            return true;
    }
    return false;
}

const Frame *waiting_place(const ShownStack *stack) {
    const Frame *innermost = NULL;
    for (size_t i = stack->depth; i-- > 0;) {
        const Frame *frame = stack->frames[i].frame;
        if (frame->kind != FRAME_HASKELL)
            continue;
        if (!is_standard(frame))
            return frame;
        innermost = innermost ? innermost : frame;
    }
    return innermost;
}
