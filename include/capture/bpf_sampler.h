// Sampling with a BPF program on per-CPU perf events. The target is never stopped.
#pragma once

#include "capture/backend.h"

// Fails with ERROR_UNAVAILABLE where the kernel or our privileges rule BPF out.
Backend *bpf_sampler_create(const SamplerOptions *options, GError **error);

// The program to attach to watchpoints, which exists if a trigger is of that kind.
int bpf_sampler_watchpoint_program(const Backend *backend);
// How many stacks were cut below --max-stack because copying or reading them could not keep up.
uint64_t bpf_sampler_cut_under_pressure(const Backend *backend);
// When a target began its latest exec, by the clock, or 0. Snapshots tell of that only later.
uint64_t bpf_sampler_latest_exec(const Backend *backend, pid_t pid);
struct sampler_bpf *bpf_sampler_program(const Backend *backend);
