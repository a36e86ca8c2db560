// A phase is told by the names of the collector's functions that are on the stack (rts/sm). In a
// stripped program those are found only after a while, so phases are derived locations, like
// objects, and get their names when the functions do.
#include "events/collector_locations.h"

#include "names/closure_frame.h"
#include "rts/closure_names.h"

enum { IS_MAJOR = 1, MARKS_IN_PLACE = 2, IS_AT_STATIC = 4 };

// The first that has a function on the stack wins. A threaded runtime has many twice, with a
// suffix.
static const struct {
    const char *phase;
    const char *prefixes[6];
} phases[] = {
    {PHASE_MARKING, {"nonmovingMark", "mark_closure"}},
    {PHASE_COMPACTING, {"compact", "update_fwd", "update_bkwd", "thread_"}},
    {PHASE_STACKS, {"scavenge_stack", "scavengeTSO"}},
    {PHASE_REMEMBERED, {"scavenge_mutable_list", "scavenge_capability_mut_"}},
    {PHASE_STABLE, {"markStablePtrTable", "gcStableName", "updateStableName", "rememberOldStable"}},
    {PHASE_WEAK,
     {"markWeakPtrList", "traverseWeakPtrList", "tidyWeakList", "initWeakForGC",
      "scheduleFinalizers"}},
    {PHASE_STATIC, {"markCAFs", "scavenge_static"}},
};

static bool has_function(const Location *const *from, const char *const *prefixes) {
    for (size_t i = 0; i < MAX_DERIVING_SITES && from[i]; i++) {
        for (const char *const *prefix = prefixes; *prefix; prefix++) {
            if (g_str_has_prefix(or_empty(from[i]->frames[0].name), *prefix))
                return true;
        }
    }
    return false;
}

#define HAS_FUNCTION(from, ...) has_function(from, (const char *const[]){__VA_ARGS__, NULL})

// The loops over static objects, large objects and marked objects are inlined into scavenge_loop.
// NULL for the rest of the collector's work.
static const char *phase_of(const Location *const *from, uint64_t detail) {
    for (size_t i = 0; i < G_N_ELEMENTS(phases); i++) {
        if (has_function(from, phases[i].prefixes))
            return phases[i].phase;
    }
    if (HAS_FUNCTION(from, "scavenge_block"))
        return PHASE_COPYING;
    if (HAS_FUNCTION(from, "scavenge_loop"))
        return detail & IS_AT_STATIC     ? PHASE_STATIC
               : detail & MARKS_IN_PLACE ? PHASE_MARKING
                                         : PHASE_COPYING;
    for (size_t i = 0; i < MAX_DERIVING_SITES && from[i]; i++) {
        if (collector_function_waits(from[i]->frames[0].name, i == 0))
            return PHASE_WAITING;
    }
    return HAS_FUNCTION(from, "evacuate") ? PHASE_COPYING : NULL;
}

static Frame pseudo_frame(const char *name) {
    return (Frame){text_new(name), .kind = FRAME_PSEUDO, .quality = NAME_EXACT};
}

static void name_phase(const Derivation *derivation, const Location *const *from, Location *out) {
    const char *phase = phase_of(from, derivation->detail);
    *out->frames = pseudo_frame(phase ? phase : PHASE_UNKNOWN);
    out->role = phase ? ROLE_CODE : ROLE_PLUMBING;
}

// The oldest generation shows a major collection only until its old blocks have been freed. These
// functions come after that, and only in a major one.
static void name_kind(const Derivation *derivation, const Location *const *from, Location *out) {
    bool is_major =
        derivation->detail & IS_MAJOR ||
        HAS_FUNCTION(from, "returnMemoryToOS", "resizeGenerations", "resize_generations",
                     "nonmovingCollect", "heapCensus", "checkUnload");
    *out->frames = pseudo_frame(is_major ? FRAME_MAJOR : FRAME_MINOR);
}

// From the runtime's functions on the stack, innermost first. The outermost say most, and the
// innermost may recur without end.
static Derivation from_functions(const CollectorWork *work, Site *const *sites) {
    Image *image = sites[work->depth - 1]->image;
    const Site *inward[MAX_DERIVING_SITES];
    size_t count = 0;
    for (size_t i = work->depth; i-- > 0 && count < MAX_DERIVING_SITES;) {
        if (sites[i]->image == image && (sites[i]->in_runtime || count == 0))
            inward[count++] = image_site(image, sites[i]->procedure, SITE_NATIVE);
    }
    Derivation derivation = {.detail = (work->kind == COLLECTION_MAJOR ? IS_MAJOR : 0U) |
                                       (work->marks_in_place ? MARKS_IN_PLACE : 0U) |
                                       (work->is_at_static ? IS_AT_STATIC : 0U)};
    for (size_t i = 0; i < count; i++)
        derivation.sites[i] = inward[count - 1 - i];
    return derivation;
}

// An indirection that the collector meets is nearly always one that it removes.
static void name_object(const Derivation *derivation, const Location *const *from, Location *out) {
    const Site *code = derivation->sites[0];
    Memory file = binary_memory(code->image->index->binary);
    uint32_t type = info_type(&file, code->address);
    RtsLayout layout = {.header_extra = (uint32_t)derivation->detail};
    g_autofree char *constructor =
        type_is_constructor(type) ? closure_constructor_name(&file, &layout, code->address) : NULL;
    *out->frames = closure_frame(type, constructor, from[0]->frames, NULL);
    if (type_is_indirection(type))
        text_replace(&out->frames->name,
                     text_new(type == TYPE_IND_STATIC ? "evaluated CAF" : "evaluated thunk"));
}

size_t collector_locations(Symbolizer *symbolizer, const CollectorWork *work, Site *const *sites,
                           const Location *out[MAX_COLLECTOR_LOCATIONS]) {
    size_t count = 0;
    Derivation derivation = from_functions(work, sites);
    derivation.name = name_kind;
    if (work->kind != COLLECTION_UNKNOWN)
        out[count++] = symbolizer_derived_location(symbolizer, &derivation);
    derivation.name = name_phase;
    out[count++] = symbolizer_derived_location(symbolizer, &derivation);
    const Site *objects[] = {work->holder, work->object};
    for (size_t i = 0; i < G_N_ELEMENTS(objects); i++) {
        if (objects[i])
            out[count++] = symbolizer_derived_location(
                symbolizer, &(Derivation){name_object, work->header_extra, {objects[i]}});
    }
    return count;
}
