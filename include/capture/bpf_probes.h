// Uprobes: breakpoints that the kernel places in a target's code, and that run our BPF programs.
#pragma once

#include "capture/backend.h"

struct sampler_bpf;

// Before the programs are loaded: chooses and sizes those that the probe triggers need.
void bpf_probes_configure(struct sampler_bpf *program, const SamplerOptions *options);
// Reports each time `pid` reaches `offset` in the file, as a snapshot of `trigger` with `flag`.
// Returns the probe, or NULL.
void *bpf_probe_place(Backend *backend, pid_t pid, int file, uint64_t offset, uint32_t trigger,
                      uint32_t flag, GError **error);
void bpf_probe_remove(void *probe);
