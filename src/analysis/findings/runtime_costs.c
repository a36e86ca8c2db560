#include "analysis/findings/runtime_costs.h"

#include "profile/tally.h"

static bool is_named(const Location *location, const char *name) {
    return location->frames->kind == FRAME_RUNTIME && g_strcmp0(location->frames->name, name) == 0;
}

// The innermost function that is not of base or stm; or else `caller`.
static const Frame *user_of(const Sample *sample, const Frame *caller) {
    for (size_t i = sample->depth; i-- > 0;) {
        const Frame *frame = location_innermost(sample->stack[i]);
        if (frame->kind == FRAME_HASKELL && !frame_is_plumbing(frame))
            return frame;
    }
    return caller;
}

// See rts/Schedule.c. A bound thread's OS thread enters the scheduler by scheduleWaitThread, and a
// worker by scheduleWorker. Only the C frames above the innermost Haskell code count.
void runtime_costs_add(RuntimeCosts *costs, const Sample *sample) {
    if (sample->activity == ACTIVITY_HASKELL || sample->activity == ACTIVITY_GC)
        return;
    bool is_of_safe_call = false;
    bool hands_over = false;
    bool is_bound = false;
    const Frame *caller = NULL;
    for (size_t i = sample->depth; i-- > 0 && !caller;) {
        const Location *location = sample->stack[i];
        is_of_safe_call |=
            is_named(location, "suspendThread") || is_named(location, "resumeThread");
        hands_over |= is_named(location, "yieldCapability");
        is_bound |= is_named(location, "scheduleWaitThread");
        caller = location->frames->kind == FRAME_HASKELL ? location_innermost(location) : NULL;
    }
    // The calls of base, such as the I/O manager's, may block, and are not the program's to change.
    if (is_of_safe_call && caller && !frame_is_of_base(caller))
        tally_add(costs->safe_callers, caller->name, sample->weight);
    const Location *leaf = caller ? sample->stack[sample->depth - 1] : NULL;
    if (leaf && (is_named(leaf, "stmReadTVar") || is_named(leaf, "stmWriteTVar") ||
                 is_named(leaf, "get_entry_for")))
        tally_add(costs->tvar_users, user_of(sample, caller)->name, sample->weight);
    if (!hands_over)
        return;
    costs->handing_over += sample->weight;
    costs->handing_over_bound += is_bound ? sample->weight : 0;
    if (is_bound && sample->os_thread == sample->process->pid)
        costs->handing_over_main += sample->weight;
}
