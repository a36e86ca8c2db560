#include "events/wait_reason.h"

#define FRAMES_EXAMINED 4

static bool is_in_event_module(const Frame *frame) {
    return frame->quality >= NAME_MODULE && g_str_has_prefix(or_empty(frame->module), "GHC.") &&
           g_str_has_suffix(frame->module, ".Event.Thread");
}

static ThreadState state_named_by(const char *name) {
    if (strstr(name, "threadDelay"))
        return THREAD_DELAY;
    return strstr(name, "threadWait") ? THREAD_IO : THREAD_MVAR;
}

// Both wait in a tail call, under a handler that cancels the wait. That is local code, whose
// owner is the next symbol above it.
ThreadState wait_reason_refine(Symbolizer *symbolizer, const CodeMap *map, ThreadState state,
                               uint64_t handler_code, const Sample *sample) {
    if (state != THREAD_MVAR)
        return state;
    for (size_t i = sample->depth; i > 0 && i + FRAMES_EXAMINED > sample->depth; i--) {
        const Frame *frame = location_innermost(sample->stack[i - 1]);
        if (is_in_event_module(frame) && state_named_by(frame->name) != THREAD_MVAR)
            return state_named_by(frame->name);
    }
    Site *handler = image_cache_find(symbolizer_images(symbolizer), map, handler_code, SITE_STG);
    if (!handler ||
        !is_in_event_module(location_innermost(symbolizer_location(symbolizer, handler))))
        return THREAD_MVAR;
    return state_named_by(or_empty(
        namer_symbol_above(symbolizer_namer(symbolizer, handler->image), handler->address)));
}

const char *wait_reason_frame(ThreadState state) {
    static const char *const markers[THREAD_STATE_COUNT] = {
        [THREAD_RUNNING] = "[off CPU]",
        [THREAD_RUNNABLE] = "[runnable]",
        [THREAD_MVAR] = "[waiting: MVar]",
        [THREAD_STM] = "[waiting: STM]",
        [THREAD_BLACK_HOLE] = "[waiting: black hole]",
        [THREAD_IO] = "[waiting: I/O]",
        [THREAD_DELAY] = "[waiting: delay]",
        [THREAD_FOREIGN] = "[waiting: foreign call]",
        [THREAD_THROW_TO] = "[waiting: throwTo]",
    };
    return markers[state];
}
