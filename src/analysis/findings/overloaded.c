#include "analysis/findings/overloaded.h"

#include "profile/combinators.h"

// Callers are inferred only for the top of a stack, and make a few hundred frames at most.
#define FRAMES_SEARCHED 1024

static void overloaded_destroy(void *function) {
    frame_clear(function);
    g_free(function);
}

GHashTable *overloaded_functions_create(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, overloaded_destroy);
}

// A method's plain name is that of the code which takes it out of a dictionary.
static bool is_overhead(const Frame *leaf) {
    static const char *const methods[] = {">>=", ">>", "return", "pure",   "fmap",
                                          "<*>", "*>", "<*",     "liftA2", NULL};
    const char *in_base = strstr(leaf->name, "Base.");
    const char *binding = in_base ? in_base + strlen("Base.") : "";
    return g_str_has_prefix(leaf->name, "stg_ap_") || g_str_has_prefix(leaf->name, "stg_PAP") ||
           g_strv_contains(methods, binding) || g_str_has_prefix(binding, "$p") ||
           frame_is_monad_method(leaf) || g_strcmp0(leaf->package, "mtl") == 0 ||
           g_strcmp0(leaf->package, "transformers") == 0;
}

// Such code leaves no frames of its own, so it is the innermost caller that had to be inferred.
// Main is left out, since GHC copies the monad's methods there, often with no names.
static const Frame *overloaded_function(const Sample *sample) {
    for (size_t i = sample->depth; i-- > sample->depth - MIN(sample->depth, FRAMES_SEARCHED);) {
        const Frame *frame = location_innermost(sample->stack[i]);
        if (frame->is_inferred && !frame_is_combinator(frame) &&
            g_strcmp0(frame->module, "Main") != 0 && g_strcmp0(frame->module, "~Main") != 0)
            return frame;
    }
    return NULL;
}

void overloaded_functions_add(GHashTable *functions, const Sample *sample) {
    const Frame *frame = sample->activity == ACTIVITY_HASKELL ? overloaded_function(sample) : NULL;
    if (!frame)
        return;
    g_auto(Text) owner = frame_owner(frame);
    Overloaded *function = table_slot(functions, owner, sizeof *function);
    if (function->samples++ == 0) {
        function->frame = frame_copy(frame);
        text_replace(&function->frame.name, text_ref(owner));
    }
    function->time += sample->weight;
    if (is_overhead(location_innermost(sample->stack[sample->depth - 1])))
        function->overhead += sample->weight;
}
