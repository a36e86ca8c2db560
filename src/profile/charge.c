#include "profile/charge.h"

#include "profile/collector_frames.h"
#include "profile/combinators.h"
#include "profile/lock_tag.h"

bool is_left_out_of_tables(const Sample *sample) {
    return sample->activity == ACTIVITY_WAITING &&
           (lock_tag_unpack(sample->waits_for).role == LOCK_ROLE_IDLE_MANAGER ||
            g_str_has_prefix(or_empty(sample->label), "IOManager on cap ") ||
            g_strcmp0(sample->label, "TimerManager") == 0);
}

// Whether it is the runtime's own code on the Haskell stack, such as stg_ap_p_fast. A primitive
// operation such as stg_takeMVarzh is not, since the program asked for it by name.
// GHC spells the # that ends the name of a primitive operation as "zh".
static bool is_charged_to_caller(const ShownFrame *shown) {
    return shown->frame->kind == FRAME_RUNTIME && shown->location && shown->location->is_stg &&
           !g_str_has_suffix(shown->frame->name, "zh");
}

// A `>>=` whose caller is known does that caller's work.
static bool binds_for(const ShownStack *callers, const ShownFrame *shown) {
    return callers->depth > 0 && callers->frames[callers->depth - 1].frame->is_inferred &&
           frame_is_monad_method(shown->frame);
}

void charge_stack(const ShownStack *in, ShownStack *out) {
    out->depth = 0;
    bool has_haskell_caller = false;
    for (size_t i = 0; i < in->depth; i++) {
        const ShownFrame *shown = &in->frames[i];
        if ((has_haskell_caller && is_charged_to_caller(shown)) || binds_for(out, shown))
            continue;
        has_haskell_caller |= shown->frame->kind == FRAME_HASKELL;
        shown_stack_append(out, *shown);
        if (shown->location && shown->frame->kind == FRAME_PSEUDO &&
            strcmp(shown->frame->name, FRAME_GC) == 0)
            return;
    }
}
