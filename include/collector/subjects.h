// What the collector keeps on each sampled process.
#pragma once

#include "collector/runtime_lookup.h"
#include "sampler/capture_queue.h"

typedef struct {
    SampledProcess sampled;
    Process *process;
    CodeMap *map; // the latest
    uint64_t searched_map;
    uint64_t first_seen;
    uint64_t last_seen;
    RuntimeFile runtime_file; // if `sampled.runtime` is set
    Heap *heap;               // NULL until it has been found
    uint64_t next_heap_search;

    uint64_t statistics;
    RuntimeFigures figures; // the latest
    uint64_t figures_sent;  // the time of the last that were
    bool has_ended;
} Subject;

typedef struct {
    Atlas *atlas;
    GHashTable *by_serial;
    GPtrArray *haskell; // those with a runtime
    uint32_t last_id;
} Subjects;

void subjects_init(Subjects *subjects, Atlas *atlas);
void subjects_clear(Subjects *subjects);

// Looks for a runtime in it if it shows signs of one, or `insists`.
Subject *subjects_note(Subjects *subjects, const Capture *capture, bool insists);
// Forgets those that have ended or have not been seen for `idle_time`, after telling `forget`.
void subjects_sweep(Subjects *subjects, uint64_t idle_time,
                    void (*forget)(void *context, Subject *subject), void *context);

Memory subject_memory(const Subject *subject);
// NULL until the runtime has started, and again once it has ended.
const Heap *subject_heap(Subject *subject);
