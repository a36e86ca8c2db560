// One event's samples as the page holds them, and their reduction to a size that a browser can
// open.
#pragma once

#include "export/page/threads.h"
#include "profile/call_tree.h"

// The stacks as tables show them (see profile/charge.h), and with every frame.
enum { CHARGED_TREE, FULL_TREE, PAGE_TREE_COUNT };

// A sample, or several that differ only in time and lane.
typedef struct {
    uint64_t time;
    uint64_t weight;
    uint64_t count;
    uint32_t nodes[PAGE_TREE_COUNT]; // ROOT_NODE if it is not in that tree
    uint32_t thread;
    uint32_t spans; // a bit for each of the page's choices of span that it lies in
    Activity activity;
    uint32_t lane; // of the sample whose time it has
} PageRow;

typedef struct {
    CallTree *trees[PAGE_TREE_COUNT];
    GArray *rows; // of PageRow
    PageThreads threads;
    bool keeps_times; // a time stands for a census or a side, and rows of two are never merged
    uint64_t count;   // of samples
    size_t next_merge;
    CallTree *whole; // if the charged tree was pruned: what it was, merged by function and finished
    GPtrArray *notices; // sentences that say what the reduction gave up
} PageSamples;

PageSamples *page_samples_create(MergeRule rule, bool keeps_times);
void page_samples_destroy(PageSamples *samples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageSamples, page_samples_destroy)

// Its weight is already in the trees.
void page_samples_add(PageSamples *samples, PageRow row);
// Brings it down to its share of a page that holds `event_count` events, and sorts it by time.
void page_samples_reduce(PageSamples *samples, size_t event_count);
