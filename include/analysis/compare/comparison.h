// Two profiles side by side, matched by name so that rebuilt binaries compare. Each side is the
// mean of one or more runs.
#pragma once

#include "analysis/compare/runs.h"
#include "profile/totals.h"

// What the two sides are made to have in common. A server that got faster serves more requests in
// the same time, and so its total alone would not fall.
typedef enum { BASIS_AUTOMATIC, PER_RUN, PER_SPAN, PER_SECOND } Basis;

typedef enum {
    MEASURE_TOTAL,
    MEASURE_ALLOCATED,
    MEASURE_GC_TIME,
    MEASURE_LIVE, // at its peak in a whole recording, or at the end of a stretch of one
    MEASURE_COUNT
} MeasureKind;

typedef struct {
    bool is_known; // in every run
    WeightUnit unit;
    double means[SIDE_COUNT]; // on the comparison's basis, and trimmed: see Estimate
    double noise;             // a difference between them that may well be chance
    bool is_incomplete;       // some runs know it, but not all
} Measure;

typedef struct {
    Runs sides[SIDE_COUNT];
    const EventInfo *event;
    Basis basis;
    GArray *spans; // of SpanChange: see analysis/compare/span_changes.h
    // The runs were made in pairs, one of each side, at the same time or one after the other. The
    // machine's speed was then much the same for both, so each pair's ratio is what is averaged.
    bool is_paired;
    // Some spans were missed, so it is not known how much work the runs did.
    bool lacks_spans;
    double units[SIDE_COUNT]; // the spans or seconds in a run, or 1
    // What turns the sum of a side's runs into its mean total in `measures`.
    double scales[SIDE_COUNT];
    Measure measures[MEASURE_COUNT];
} Comparison;

// Fails if the runs measure different things. BASIS_AUTOMATIC is per span if some run was cut off,
// the sides have the same spans in different numbers and much of the work is in them; and else
// `otherwise`.
bool comparison_prepare(Comparison *comparison, const Runs sides[SIDE_COUNT], Basis basis,
                        Basis otherwise, GError **error);
void comparison_clear(Comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

// Such as "old.eventlog" or "a.eventlog and 4 more".
char *comparison_side_name(const Comparison *comparison, int side);

// Both are percentages of the mean before. Growth from nothing counts as 100%.
double measure_growth(const Measure *measure);
double measure_noise(const Measure *measure);

typedef enum { GATE_PASSED, GATE_WITHIN_NOISE, GATE_FAILED } Verdict;

// Whether the total grew by more than `percent`, and by more than noise.
Verdict comparison_verdict(const Comparison *comparison, double percent);
// Why the second side may have done more than was recorded, or NULL.
const char *comparison_blind_spot(const Comparison *comparison);
