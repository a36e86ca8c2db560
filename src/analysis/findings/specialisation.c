// The finding about overloaded code that GHC has not specialised to its monad. There the arity of a
// method is not known, so most of the time goes to building and entering partial applications.
#include "analysis/findings/evidence.h"

#include "profile/combinators.h"

#define LEAST_SHARE 0.1
// Of a function's time. Specialised parsers and free monads were measured at up to two fifths, and
// so many samples hardly ever make that look like three.
#define LEAST_OVERHEAD 0.6
#define FEWEST_SAMPLES 40

typedef struct {
    Frame frame; // with its owner's name
    uint64_t samples;
    uint64_t time;
    uint64_t overhead;
} Overloaded;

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
    for (size_t i = sample->depth; i-- > 0;) {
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

static int compare_times(const void *left, const void *right) {
    const Overloaded *a = *(Overloaded *const *)left;
    const Overloaded *b = *(Overloaded *const *)right;
    return a->time != b->time ? COMPARE(b->time, a->time) : strcmp(a->frame.name, b->frame.name);
}

static char *remedy_for(const Frame *function) {
    if (function->quality < NAME_MODULE)
        return g_strdup(
            "Mark the program's overloaded functions INLINABLE, or SPECIALISE them to its monad. "
            "With --symbols and an unstripped build, this finding names one.");
    return g_strdup_printf(
        "Mark it INLINABLE in %s, and likewise the overloaded functions that call it and that "
        "it calls. Or give it a SPECIALISE pragma there, for the monad that the program uses.",
        or_empty(function->module));
}

void find_unspecialised(const Evidence *evidence) {
    g_autoptr(GPtrArray) functions = table_sorted_values(evidence->overloaded, compare_times);
    FOR_EACH (const Overloaded *, function, functions) {
        if (function->samples < FEWEST_SAMPLES ||
            fraction_of(function->time, evidence->cpu_time) < LEAST_SHARE ||
            fraction_of(function->overhead, function->time) < LEAST_OVERHEAD)
            continue;
        evidence_add_finding(
            evidence, "unspecialised", fraction_of(function->overhead, evidence->cpu_time),
            g_strdup_printf("%s takes at least %.0f%% of the CPU time, and %.0f%% of that goes to "
                            "unknown calls and "
                            "class dictionaries, as when code is not specialised to its monad.",
                            function->frame.name, percent_of(function->time, evidence->cpu_time),
                            percent_of(function->overhead, function->time)),
            remedy_for(&function->frame));
        return;
    }
}
