// The pauses of collections: from the event gc, or else from a program's own log. A pause is the
// wait for all threads to stop, and the collection after it. Times are in nanoseconds.
#pragma once

#include "analysis/query/lengths.h"
#include "analysis/runtime/throttling.h"
#include "base/clock.h"

// Code that collections have waited for.
typedef struct {
    Text function;   // the innermost Haskell function
    Text call;       // the C function that it called unsafely; NULL for a loop
    uint64_t thread; // of the longest wait
    Text label;
    uint64_t waiting;
    uint64_t longest;
} PauseCulprit;

typedef struct {
    // `count` and `total` include estimates for the gaps of a probe. The rest are of those seen.
    Lengths all;
    Lengths by_generation[MAX_GENERATIONS];
    uint64_t waiting; // the part of `all.total` before collections could start
    uint64_t longest_wait;
    bool ends_waiting; // the recording ended during a wait
    GArray *culprits;  // of PauseCulprit, longest waited for first
    bool is_throttled; // the waits may all have been for the cgroup's CPU quota
} PauseSummary;

// In the selected time and processes, whichever event is chosen. False if the recording knows
// nothing of pauses. `out` must be cleared either way.
bool pauses_summarise(const Source *source, PauseSummary *out);
void pause_summary_clear(PauseSummary *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PauseSummary, pause_summary_clear)

// For any recording: how long collections waited for threads to stop. Without the event gc it is
// sampled a few dozen times a second. `thread`, which may be NULL, is set to the one waited for
// most.
uint64_t pauses_stalled_time(const Source *source, uint64_t *thread);
uint64_t pauses_longest_sampled_wait(const Source *source);
// A sentence, if the event gc had gaps in the selection; else NULL.
char *pauses_gaps_note(const Source *source);
// A sentence on the time in which collections waited for threads to stop, or NULL.
char *pauses_describe_waiting(const PauseSummary *summary);
// Such as "thread 5, in an unsafe call of read from Main.poll". NULL if it has little of the
// waiting.
char *pauses_describe_culprit(const PauseSummary *summary, const PauseCulprit *culprit);
