// Where one probe's breakpoints are: in which files, and in which processes.
//
// The kernel places a breakpoint either in one process or in every process that maps the file. Only
// the second way reaches a child, or a program that is run again, before its first instruction. It
// is used for as long as all those processes seem to be targets.
#pragma once

#include "capture/uprobes.h"

typedef struct {
    const struct sampler_bpf *program;
    GThreadPool *remover; // of PlacedProbes
    ProbeCookie cookie;
    bool is_armed;
    bool is_narrowed; // no breakpoints may be placed in every process
    GPtrArray *files;
} ProbePlacements;

typedef struct {
    pid_t pid;
    const GArray *points;   // of ProbePoint
    uint64_t started;       // when the process began to run its program, by the clock
    bool may_be_everywhere; // no process but the targets is known to run that program
} ProbeOrder;

void placements_init(ProbePlacements *placements, const struct sampler_bpf *program,
                     GThreadPool *remover, ProbeCookie cookie);
void placements_clear(ProbePlacements *placements);

// Clears `was_covered` unless the process has had all the breakpoints since it started.
bool placements_add(ProbePlacements *placements, const ProbeOrder *order, bool *was_covered,
                    GError **error);
void placements_remove(ProbePlacements *placements, pid_t pid);
// Places all the breakpoints for a new window. Those of the last stay until `placements_release`.
GPtrArray *placements_arm(ProbePlacements *placements);
void placements_release(ProbePlacements *placements, GPtrArray *earlier);
void placements_disarm(ProbePlacements *placements);

// Whether there are breakpoints in every process, which the next `placements_arm` would not place.
bool placements_need_narrowing(const ProbePlacements *placements);
// Whether a forked child would have breakpoints that lead to no program of ours.
bool placements_may_be_inherited(const ProbePlacements *placements);
// Takes those out.
void placements_clear_inherited(ProbePlacements *placements);
