// Runs a backend on a thread of its own, so that nothing else that we do can lose samples.
#pragma once

#include "capture/backend.h"

typedef struct Sampler Sampler;

// Starts disabled.
Sampler *sampler_create(const SamplerOptions *options, GError **error);
void sampler_destroy(Sampler *sampler);

Backend *sampler_backend(const Sampler *sampler);
bool sampler_uses_bpf(const Sampler *sampler);
// Why BPF could not be used, if ptrace stands in for it unasked; else NULL.
const char *sampler_fallback_reason(const Sampler *sampler);
void sampler_set_enabled(Sampler *sampler, bool enabled);
// While it is eager, as it is at first for a command, snapshots are queued within milliseconds.
void sampler_set_eager(Sampler *sampler, bool is_eager);
// Afterwards, every snapshot that was taken is either queued or counted as lost.
void sampler_stop(Sampler *sampler);

// Every snapshot up to this time, by the clock, has been queued.
uint64_t sampler_queued_until(const Sampler *sampler);
// The oldest capture, or NULL.
Capture *sampler_take(Sampler *sampler);
// Whether so much is queued that it should be taken now.
bool sampler_is_backed_up(const Sampler *sampler);
uint64_t sampler_lost(const Sampler *sampler, uint32_t trigger);
