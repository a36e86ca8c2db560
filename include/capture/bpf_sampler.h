// Sampling with a BPF program on per-CPU perf events. The target is never stopped.
#pragma once

#include "capture/backend.h"

// Fails with ERROR_UNAVAILABLE where the kernel or our privileges rule BPF out.
Backend *bpf_sampler_create(const SamplerOptions *options, GError **error);

// The program to attach to watchpoints, which exists if the event is EVENT_ALLOCATION.
int bpf_sampler_watchpoint_program(const Backend *backend);
// Reports each time `pid` reaches `offset` in the file, as a snapshot with `flag`.
// Returns the probe, or NULL.
void *bpf_sampler_probe(Backend *backend, pid_t pid, int file, uint64_t offset, uint32_t flag,
                        GError **error);
void bpf_sampler_remove_probe(void *probe);
uint64_t bpf_sampler_lost_markers(const Backend *backend);
