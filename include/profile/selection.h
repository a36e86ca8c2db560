// Which samples a view shows, and how: filtered, folded, and grouped under root frames.
#pragma once

#include "profile/fold.h"
#include "profile/marker_log.h"
#include "profile/pattern.h"

// The module and package of a root frame that names a group, such as a process or a thread.
#define GROUP_MODULE "[group]"

typedef enum {
    GROUP_BY_DEFAULT,
    GROUP_NOTHING,
    GROUP_BY_THREAD,
    GROUP_BY_CAPABILITY,
    GROUP_BY_PROCESS,
} Grouping;

typedef struct {
    uint64_t start;
    uint64_t end;
} Interval;

typedef struct {
    uint64_t from;
    uint64_t to; // 0 for the end
    const char *start_marker;
    const char *end_marker;
    GPtrArray *threads;   // ids, OS thread ids or labels; NULL for all
    GPtrArray *processes; // pids or names; NULL for all
    const char *focus;
    const char *hide;
    GPtrArray *only; // the packages or modules whose frames are shown; NULL for all
    Grouping grouping;
    bool raw;
    bool no_inferred;
} Selection;

typedef struct {
    void *context;
    // The first `root_count` frames name the sample's group.
    void (*take)(void *context, const Sample *sample, const ShownStack *stack, size_t root_count);
} StackConsumer;

// A further test that samples must pass, from a layer that knows more than their stacks.
typedef struct {
    // How many samples this one stands for among those that pass; 0 if it does not.
    uint64_t (*weigh)(const void *context, const Sample *sample);
    void *context;
    GDestroyNotify destroy;
} SampleFilter;

typedef struct Selector Selector;

// `markers` may be NULL. With `names_processes`, each stack is rooted at its process's name.
Selector *selector_create(const Selection *selection, MarkerLog *markers, bool names_processes,
                          GError **error);
// All the samples of one process, in the same time, with no frame hidden.
Selector *selector_of_process(const Selector *selector, const SampledProcess *process);
void selector_destroy(Selector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selector, selector_destroy)

// Takes over the filter's context.
void selector_set_filter(Selector *selector, SampleFilter filter);
const Selection *selector_selection(const Selector *selector);

Sink selector_sink(Selector *selector, StackConsumer consumer);
// What the sample that the consumer is being given weighed before the filter scaled it.
uint64_t selector_recorded_weight(const Selector *selector, const Sample *sample);
// Whether it keeps only some of the samples of a time and a process.
bool selector_picks_stacks(const Selector *selector);
bool selector_picks_threads(const Selector *selector);
bool selector_holds_time(const Selector *selector, uint64_t time);
bool selector_holds_process(const Selector *selector, const SampledProcess *process);
bool selector_holds_thread(const Selector *selector, const Sample *sample);
// Time and process. A NULL selector holds everything, and a NULL process may be any.
bool selector_holds(const Selector *selector, uint64_t time, const SampledProcess *process);
// How much of the first `duration` of the recording is selected.
uint64_t selector_duration(const Selector *selector, uint64_t duration);

// From the first selected moment to the last, within the first `duration` of the recording.
Interval selector_extent(const Selector *selector, uint64_t duration);

// Whether a word given to --thread or to --pid means this one.
bool word_names_thread(const char *word, const Sample *sample);
bool word_names_process(const char *word, const SampledProcess *process);
bool frame_is_group(const Frame *frame);

// Such as `thread 7 "worker"`, or `OS thread 1234` outside Haskell.
Text sample_thread_name(const Sample *sample);
