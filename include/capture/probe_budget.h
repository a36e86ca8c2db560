// Keeps one event's probes in one process within a share of its time, by removing them for a while
// when they have cost too much. It does so on a thread of its own.
#pragma once

#include "capture/probe_cost.h"

#define DEFAULT_PROBE_BUDGET 2.0

typedef struct ProbeBudget ProbeBudget;

typedef struct {
    pid_t pid;
    GArray *points; // of ProbePoint
    uint32_t trigger;
    double percent;              // for all the probes in the process together; 100 means no limit
    bool wants_long_windows;     // its hits are of use only in pairs, and are not estimated
    uint32_t allocation_counter; // see ProbeMeter
} ProbePlan;

// A stretch in which the probes were disarmed. Times are by the clock.
typedef struct {
    uint64_t start;
    uint64_t end;
    double missed;           // an estimate of the snapshots that it would have had
    uint64_t measured_until; // the end of the window whose rate gave that
    bool is_rough;           // the hits came too quickly to be timed
    bool has_exit;           // the process had exited by its end
} ProbeGap;

// Arms the probes before it returns.
ProbeBudget *probe_budget_start(ProbeCosts *costs, const ProbePlan *plan, GError **error);
// Tells it the runtime's capabilities, whose allocation gives better estimates. More may follow.
void probe_budget_set_capabilities(ProbeBudget *budget, const uint64_t *capabilities, size_t count);
// Removes them. Gaps can still be taken.
void probe_budget_stop(ProbeBudget *budget);
void probe_budget_destroy(ProbeBudget *budget);

// The oldest gap that was measured before `time`.
bool probe_budget_take_gap(ProbeBudget *budget, uint64_t time, ProbeGap *out);
