// Keeps all probes, in all processes together, within a share of one core's time. It removes a
// probe for a while when that has cost too much, on a thread of its own.
#pragma once

#include "capture/backend.h"
#include "probes/placements.h"

#define DEFAULT_PROBE_BUDGET 2.0

// Points that are armed and disarmed together. Any thread may use it.
typedef struct Probe Probe;

typedef struct {
    const Backend *backend;
    double percent; // the same for all the probes of a run; 100 means no limit
    uint32_t trigger;
    uint64_t cycle; // past the budget, about how long a window and the gap after it last together
    bool
        never_closes; // since one missed hit would spoil all. It still takes its part of the budget
} ProbePlan;

// A stretch in which a probe was disarmed, by the clock.
typedef struct {
    uint64_t start;
    uint64_t end;
} ProbeGap;

// The programs on system calls keep to the budget for as long as anyone has joined it. `percent` is
// 0 for the default.
bool probe_budget_join(const Backend *backend, double percent, GError **error);
void probe_budget_leave(void);
// The most requests or waits that one has stood for, since this was last asked.
uint64_t probe_budget_take_stride(void);

// It starts disabled. Fails if the kernel allows us no probes.
Probe *probe_create(const ProbePlan *plan, GError **error);
void probe_destroy(Probe *probe);
void probe_set_enabled(Probe *probe, bool enabled);

// See placements_add.
bool probe_add_process(Probe *probe, const ProbeOrder *order, bool *was_covered, GError **error);
void probe_remove_process(Probe *probe, pid_t pid);

// Of ProbeGap: those of the last minute that ended after `since`. With `now`, also one that lasts.
GArray *probe_gaps(Probe *probe, uint64_t since, uint64_t now);
