#include "analysis/findings/leak_remedy.h"

#include "profile/object_names.h"

#define STEP " > "
// A container that has this much of the growth has ever more entries.
#define GROWING_CONTAINER_SHARE 50
#define MANY_THUNKS_BYTES 1000
#define MANY_THREADS 50

static bool is_thunk(const char *name) {
    return g_str_has_prefix(name, OBJECT_THUNK " ") || g_str_has_prefix(name, "THUNK") ||
           strcmp(name, "AP") == 0;
}

bool band_is_thunk(const BandTrend *band) {
    return is_thunk(band->name);
}

static bool is_stack(const BandTrend *band) {
    return strcmp(band->name, "STACK") == 0;
}

bool leak_has_more_threads(const HeapTrend *trend) {
    return trend->threads.end.value >= trend->threads.first + MANY_THREADS;
}

const BandTrend *leak_band(const HeapTrend *trend) {
    const BandTrend *fastest = &g_array_index(trend->bands, BandTrend, 0);
    FOR_EACH_ELEMENT (const BandTrend, band, trend->bands) {
        if (is_stack(band) && growth_rise(band->bytes) >= growth_rise(trend->rise) / 10 &&
            (!fastest->holder || g_str_has_prefix(fastest->holder, "thread")) &&
            !leak_has_more_threads(trend))
            return band;
    }
    return fastest;
}

static bool is_call_stack(const HeapTrend *trend, const BandTrend *band) {
    return strstr(band->name, "ushCallStack") ||
           growth_rise(trend->call_stacks) > growth_rise(trend->rise) / 2;
}

static bool passes(const BandTrend *band, const char *step) {
    return strstr(band->holder ? band->holder : band->name, step);
}

// A path folds where it repeats, so that of a channel's MVars ends before the items between them.
static bool is_among(const HeapTrend *trend, const BandTrend *band, const char *name) {
    FOR_EACH_ELEMENT (const BandTrend, other, trend->bands) {
        if (strstr(other->name, name) &&
            growth_rise(other->bytes) >= growth_rise(band->bytes) / 4 &&
            g_str_has_prefix(or_empty(other->holder), or_empty(band->holder)))
            return true;
    }
    return passes(band, name);
}

// The event manager's tables hang from stable pointers of base's own.
static bool is_of_stable_pointers(const BandTrend *band) {
    return band->holder && g_str_has_prefix(band->holder, "[stable pointers]") &&
           !passes(band, ".Event.");
}

static const BandTrend *band_named(const HeapTrend *trend, const char *name) {
    FOR_EACH_ELEMENT (const BandTrend, band, trend->bands) {
        if (strcmp(band->name, name) == 0)
            return band;
    }
    return NULL;
}

typedef struct {
    bool has_thunks; // that pile up
    bool has_variable;
    bool has_more_entries; // a container above those grows as well
} Shape;

// A few thunks on the path say nothing, since a Seq has some in its spine; but a few hundred can
// hold any amount. The selectors that atomicModifyIORef' leaves go at the next collection.
static Shape shape_of(const HeapTrend *trend, const BandTrend *band) {
    static const char *const variables[] = {
        "MUT_VAR", "MVAR", "TVAR", "MUT_ARR_PTRS", "SMALL_MUT_ARR_PTRS", NULL};
    g_auto(GStrv) steps = g_strsplit(band->holder ? band->holder : band->name, STEP, -1);
    Shape shape = {0};
    for (char **step = steps; *step; step++) {
        const BandTrend *own = band_named(trend, *step);
        uint64_t rise = own ? growth_rise(own->bytes) : 0;
        shape.has_thunks |= is_thunk(*step) && rise >= MANY_THUNKS_BYTES &&
                            (own == band || strcmp(*step, "THUNK_SELECTOR") != 0);
        shape.has_variable |= g_strv_contains(variables, *step);
        shape.has_more_entries |= !shape.has_thunks && own &&
                                  rise >= growth_rise(trend->rise) / GROWING_CONTAINER_SHARE &&
                                  g_str_has_prefix(or_empty(band->holder), or_empty(own->holder));
    }
    return shape;
}

// These roots and containers keep their data whether or not it is evaluated.
static const char *remedy_for_holder(const HeapTrend *trend, const BandTrend *band, Shape shape) {
    if (is_of_stable_pointers(band) && !shape.has_variable)
        return "Stable pointers keep it alive. Free each with freeStablePtr; or with "
               "freeHaskellFunPtr, if a \"wrapper\" import made it.";
    if (is_among(trend, band, "Chan.ChItem") || is_among(trend, band, "TChan.TCons"))
        return "A channel keeps what has not been read from its read end, and one that is only "
               "duplicated is never read. Read it, use newBroadcastTChan, or bound it with a "
               "TBQueue.";
    if (passes(band, "TQueue.TQueue"))
        return "It is written to a TQueue faster than it is read. Read it, or bound it with a "
               "TBQueue.";
    if (passes(band, "IO.Handle.Types.") || passes(band, "IO.Buffer.Buffer"))
        return "Those are Handles, with their buffers. Close each with withFile or bracket, and do "
               "not keep it.";
    if (band->holder && g_str_has_prefix(band->holder, "CAF ") && !shape.has_variable)
        return "A top-level value keeps all of itself that has been evaluated. Make it a function "
               "of an argument that it uses; if GHC has floated it out of one, compile that module "
               "with -fno-full-laziness.";
    return NULL;
}

const char *leak_remedy(const HeapTrend *trend, const BandTrend *band) {
    if (is_call_stack(trend, band))
        return "That is a call stack, to which a recursive function with HasCallStack adds at each "
               "call. Take the constraint off the loop, or recur in a local function without it.";
    if (is_stack(band))
        return "A loop there is no tail call, so its stack grows. Make the recursive call the last "
               "step, outside any catch; use forM_ for forM; under forever, give the monad its own "
               "(*>). 'ghc-spy dump' shows the frame that repeats.";
    if (strcmp(band->name, "ARR_WORDS") == 0 &&
        growth_rise(trend->sliced_buffers) > growth_rise(band->bytes) / 2)
        return "Small slices keep those buffers alive. Store a copy of each, made with "
               "Data.ByteString.copy or Data.Text.copy.";
    Shape shape = shape_of(trend, band);
    const char *remedy = remedy_for_holder(trend, band, shape);
    if (remedy)
        return remedy;
    if (shape.has_thunks && !shape.has_more_entries)
        return "Those values are stored and never evaluated. Force each as it is stored, with "
               "modifyIORef', Data.Map.Strict, a strict field or a bang pattern.";
    // Optimised code leaves no more of a TQueue than this.
    if (!shape.has_thunks && passes(band, "TVAR" STEP "GHC.Types.:"))
        return "A list in a TVar, as a TQueue is, gains entries faster than they are taken out. "
               "Take them out, or bound it with a TBQueue.";
    if (shape.has_thunks)
        return "Entries pile up, with thunks among them. Have their holder drop old ones; where it "
               "does, as with take, force the result. If all are needed, force each as it is "
               "stored.";
    return band->holder ? "If the program does not need all of it, have what holds it drop old "
                          "entries, or bound its size."
                        : NULL;
}
