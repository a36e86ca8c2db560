// Where in one function the samples fall: by location, for the listings of lines and instructions.
#pragma once

#include "analysis/query/source.h"

typedef struct {
    uint64_t self;
    uint64_t calls; // while waiting for what it called from there
} Weights;

typedef struct {
    const Location *location;
    const Frame *frame;
    Weights weights;
} Spot;

typedef struct {
    Text function;
    GPtrArray *spots;
    Weights weights;
    uint64_t profile_weight;
    WeightUnit unit;
} Annotation;

bool annotation_prepare(Annotation *annotation, const Source *source, const char *function,
                        GError **error);
void annotation_clear(Annotation *annotation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Annotation, annotation_clear)

void annotation_print_heading(const Annotation *annotation);

// Starts a line with the two shares of the function's weight. Returns the columns used.
size_t annotation_print_shares(const Annotation *annotation, Weights weights);

static inline void weights_add(Weights *sum, Weights more) {
    sum->self += more.self;
    sum->calls += more.calls;
}
