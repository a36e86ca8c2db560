// A snapshot with its names: what fills the heap, and who holds it. For the main thread.
#pragma once

#include "heap/retainers.h"
#include "heap/snapshot.h"

typedef struct {
    const HeapSnapshot *snapshot;
    const HeapLabels *labels;
    const SampledProcess *process;
    const Retainer *retainers; // NULL if there are none
} HeapCensus;

typedef enum {
    CENSUS_BY_NAME,
    CENSUS_BY_CLOSURE,
    CENSUS_BY_MODULE,
    CENSUS_BY_PACKAGE,
    CENSUS_BY_TYPE,
    CENSUS_BY_SOURCE,
    CENSUS_AS_HT, // with the labels of +RTS -hT
    CENSUS_AS_HI,
    CENSUS_KEY_COUNT,
} CensusKey;

typedef struct {
    Text name;
    uint64_t bytes;
    uint64_t objects;
    const HeapKind *kind; // the largest of those in the row
} CensusRow;

// Of CensusRow, largest first.
GArray *heap_census_rows(const HeapCensus *census, CensusKey key);
const Frame *heap_census_frame(const HeapCensus *census, uint32_t label);

// The topics HEAP_TOPIC and HEAP_THREADS_TOPIC.
MetricSet heap_census_figures(const HeapCensus *census, uint64_t time);
MetricSet heap_census_threads(const HeapCensus *census, uint64_t time);
// Gives the sink the metrics, and then a sample of `event` for each retainer; or without retainers,
// for each band.
void heap_census_send(const HeapCensus *census, const Sink *sink, uint32_t event, uint64_t time);
