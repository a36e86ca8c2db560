// What grew and what shrank, as text, JSON, a picture or a page.
#pragma once

#include "analysis/compare/comparison.h"

#include <stdio.h>

typedef struct {
    TotalsKey key;
    uint64_t limit; // rows that grew, and rows that shrank; 0 for the usual
    bool has_gate;
    double gate_percent; // by which the total may grow
} ComparisonOptions;

void comparison_print_text(const Comparison *comparison, const ComparisonOptions *options);
void comparison_print_json(const Comparison *comparison, const ComparisonOptions *options);
// The later side's flame graph, coloured by change.
void comparison_write_svg(const Comparison *comparison, FILE *out);
void comparison_write_page(const Comparison *comparison, const ComparisonOptions *options,
                           FILE *out);

// Sentences on the gate's verdict, the basis and the noise.
GPtrArray *comparison_notes(const Comparison *comparison, const ComparisonOptions *options);
// Adds sentences with the figures that the text has in tables: the runtime's, and the spans'.
void comparison_add_figures(const Comparison *comparison, GPtrArray *notes);
// A mean as a weight.
uint64_t rounded(double value);
// Adds a sentence for each side whose samples are not all that there should be.
void comparison_add_gaps(const Comparison *comparison, GPtrArray *notes);
