// What a hit of a probe costs on this machine, and what the probes of all events are spending.
#pragma once

#include "capture/backend.h"
#include "capture/bpf_probes.h"

// Counted. There is one for each backend, and any thread may use it.
typedef struct ProbeCosts ProbeCosts;

// Fails if the kernel allows us no probes.
ProbeCosts *probe_costs_open(const Backend *backend, GError **error);
void probe_costs_unref(ProbeCosts *costs);
const struct sampler_bpf *probe_costs_program(const ProbeCosts *costs);

// Roughly the nanoseconds that an emulated and a stepped hit take, if they are only timed.
const double *probe_costs_of_traps(const ProbeCosts *costs);

// A meter that nobody else uses, or NULL if there is none left.
ProbeMeter *probe_costs_claim(ProbeCosts *costs, pid_t pid, uint32_t *index);
void probe_costs_release(ProbeCosts *costs, uint32_t index);
// Notes the share of the time that a meter's probes want, and returns how much of `whole` they may
// have: an equal part, and whatever the other meters of that process leave unused.
double probe_costs_share(ProbeCosts *costs, uint32_t index, double wanted, double whole);
