// Keeps a list of samples, each with its whole stack, within a size however long the recording is.
#pragma once

#include "profile/call_tree.h"

// One sample, or several of the same stack and profile that were merged.
typedef struct {
    uint64_t time;
    uint64_t weight;
    uint32_t node;
    uint32_t profile;
} ListedSample;

typedef struct {
    CallTree *tree;
    GArray *samples;
    size_t size_after_merge;
    uint64_t latest;
    uint64_t window; // the samples of one stack within each such time are merged; 0 if none are
    // A call that has less weight than this for each byte of its stack is charged to its caller; or
    // 0.
    double threshold;
} SampleList;

SampleList sample_list_make(void);
void sample_list_clear(SampleList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SampleList, sample_list_clear)

// The sample's `node` is of the list's tree.
void sample_list_add(SampleList *list, ListedSample sample);
// Afterwards the samples are by profile and then by time, and their text takes at most `max_bytes`.
// The weight of each profile stays as it was.
void sample_list_finish(SampleList *list, size_t max_bytes);
