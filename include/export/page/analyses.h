// All that the page shows beside stacks: findings, markers, the runtime's figures, spans, the
// capabilities and the heap. Each is bounded, with a notice where something had to be left out.
#pragma once

#include "analysis/spans/spans.h"
#include "export/json.h"

typedef struct {
    json_t *description; // for page_writer_end
    Spans *spans;
    GPtrArray *open_spans;    // scratch space
    GHashTable *census_times; // the set of the times of the censuses that are in the page
} PageAnalyses;

PageAnalyses page_analyse(const Source *source);
void page_analyses_clear(PageAnalyses *analyses);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PageAnalyses, page_analyses_clear)

// The bits of PageRow.spans.
uint32_t page_spans_of(const PageAnalyses *analyses, const Sample *sample);

// The parts of page_analyse that have files of their own. Each adds its fields to the description.
void page_add_figures(PageAnalyses *analyses, const Source *source);
void page_add_capabilities(PageAnalyses *analyses, const Source *source);
void page_add_heap(PageAnalyses *analyses, const Source *source);

void page_add_notice(PageAnalyses *analyses, const char *format, ...) G_GNUC_PRINTF(2, 3);
// A moment, in the page's unit.
json_t *page_time(uint64_t time);
