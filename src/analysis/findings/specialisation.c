// The finding about overloaded code that GHC has not specialised to its monad. There the arity of a
// method is not known, so most of the time goes to building and entering partial applications.
#include "analysis/findings/evidence.h"

#include "analysis/findings/overloaded.h"

#define LEAST_SHARE 0.1
// Of a function's time. Specialised parsers and free monads were measured at up to two fifths, and
// so many samples hardly ever make that look like three.
#define LEAST_OVERHEAD 0.6
#define FEWEST_SAMPLES 40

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
                            "unknown calls and class dictionaries, as when code is not specialised "
                            "to its monad.",
                            function->frame.name, percent_of(function->time, evidence->cpu_time),
                            percent_of(function->overhead, function->time)),
            remedy_for(&function->frame));
        return;
    }
}
