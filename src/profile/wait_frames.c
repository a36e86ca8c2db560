#include "profile/wait_frames.h"

#include "profile/io_frames.h"

bool frame_is_wait(const Frame *frame) {
    static const char *const others[] = {FRAME_OFF_CPU, FRAME_RUNNABLE, FRAME_THROTTLED, NULL};
    return frame->kind == FRAME_PSEUDO &&
           (g_str_has_prefix(or_empty(frame->name), FRAME_WAITING_PREFIX) ||
            g_strv_contains(others, or_empty(frame->name)));
}

const char *sample_wait_reason(const Sample *sample) {
    const char *reason = NULL;
    for (size_t i = sample->depth; i-- > 0 && frame_is_wait(sample->stack[i]->frames);)
        reason = sample->stack[i]->frames->name;
    return reason;
}
