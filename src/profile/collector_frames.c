#include "profile/collector_frames.h"

// The threads of a parallel collection wait for each other in these functions: see rts/sm/GC.c.
// Up to GHC 9.0 they spin and yield, and later ones sleep, which costs time in the kernel.
static const char *const waiting_functions[] = {
    "any_work",           "shutdown_gc_threads", "acquire_spin_lock_slow_path",
    "yieldThread",        "sched_yield",         "__sched_yield",
    "__GI___sched_yield", "waitCondition",       "timedWaitCondition",
    "broadcastCondition", "signalCondition",     NULL};
// These two call the real work as well, so only the time in their own code is waiting.
static const char *const waiting_loops[] = {"gcWorkerThread", "scavenge_until_all_done", NULL};

bool collector_function_waits(const char *name, bool is_innermost) {
    return g_strv_contains(waiting_functions, or_empty(name)) ||
           (is_innermost && g_strv_contains(waiting_loops, or_empty(name)));
}

static bool is_pseudo(const Sample *sample, size_t at) {
    return at < sample->depth && sample->stack[at]->frames[0].kind == FRAME_PSEUDO;
}

static bool is_named(const Sample *sample, size_t at, const char *name) {
    return is_pseudo(sample, at) && strcmp(or_empty(sample->stack[at]->frames[0].name), name) == 0;
}

static const Frame *find_asker(const Sample *sample, size_t end) {
    const Frame *innermost = NULL;
    for (size_t i = end; i-- > 0;) {
        const Frame *frame = location_innermost(sample->stack[i]);
        if (frame->kind == FRAME_HASKELL && !frame_is_of_base(frame))
            return frame;
        innermost = innermost || frame->kind != FRAME_HASKELL ? innermost : frame;
    }
    return innermost;
}

CollectorFrames collector_frames_of(const Sample *sample) {
    size_t at = 0;
    while (sample->activity == ACTIVITY_GC && at < sample->depth && !is_named(sample, at, FRAME_GC))
        at++;
    if (sample->activity != ACTIVITY_GC || at == sample->depth)
        return (CollectorFrames){0};
    CollectorFrames found = {sample->stack[at], find_asker(sample, at)};
    at++;
    if (is_named(sample, at, FRAME_MINOR) || is_named(sample, at, FRAME_MAJOR))
        found.kind = sample->stack[at++]->frames;
    if (is_pseudo(sample, at) && sample->stack[at++]->role == ROLE_CODE)
        found.phase = sample->stack[at - 1]->frames;
    for (; at < sample->depth && location_is_object(sample->stack[at]); at++) {
        found.holder = found.object;
        found.object = sample->stack[at]->frames;
    }
    return found;
}
