// What a hit of a probe costs on this machine.
#pragma once

#include "capture/uprobes.h"

// The meter that this uses.
#define OWN_METER 0

// Tells the BPF program what a trap costs. Returns the probes that it timed, which are slow to
// remove. Fails if the kernel allows us no probes.
PlacedProbes *probe_cost_measure(struct sampler_bpf *program, ProbeMeter *meters, GError **error);
