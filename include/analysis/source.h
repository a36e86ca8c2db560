// A recording and a selection from it: what every report and export is made from.
#pragma once

#include "eventlog/recording.h"
#include "profile/call_tree.h"
#include "profile/selection.h"

typedef struct {
    Recording *recording;
    Selector *selector;
    Grouping grouping;
} Source;

void source_clear(Source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

void source_replay(const Source *source, StackConsumer consumer);
// Finished, with children in order of name.
CallTree *source_tree(const Source *source, MergeRule rule);
uint64_t source_duration(const Source *source);
