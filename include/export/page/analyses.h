// All that the page shows beside stacks: findings, markers, the runtime's figures, spans, the
// capabilities and the censuses. Each is bounded, with a notice where something had to be left out.
#pragma once

#include "analysis/spans/spans.h"
#include "base/clock.h"
#include "export/json.h"

#define NO_LANE 0

typedef struct {
    json_t *description; // for page_writer_end
    Spans *spans;
    GArray *open_spans; // scratch space
    GPtrArray *notices;
    uint32_t lane_event; // whose samples fill the lanes
    GArray *lanes;       // those that page_lane_of has met
} PageAnalyses;

PageAnalyses page_analyse(const Source *source);
void page_analyses_clear(PageAnalyses *analyses);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PageAnalyses, page_analyses_clear)

// The bits of PageRow.spans.
uint32_t page_spans_of(const PageAnalyses *analyses, const Sample *sample);

// The parts of page_analyse that have files of their own. Each adds its fields to the description.
void page_add_figures(PageAnalyses *analyses, const Source *source);
void page_add_spans(PageAnalyses *analyses, const Source *source);

GArray *page_lanes_create(void);
// PageRow.lane, which counts from 1.
uint32_t page_lane_of(const PageAnalyses *analyses, const Sample *sample);
// It lists the lanes, so it comes after every sample has been given to page_lane_of.
void page_add_capabilities(PageAnalyses *analyses, const Source *source);

// The censuses of a snapshot event. The times of those that the page has room for are added to the
// set `times`. NULL if there are none.
json_t *page_censuses(const PageAnalyses *analyses, const Source *source, GHashTable *times);

// A moment, in the page's unit.
static inline json_t *page_time(uint64_t time) {
    return json_count(time / MICROSECOND);
}
