// Sampling without privileges, by stopping each running thread for a moment.
#pragma once

#include "capture/backend.h"

Backend *ptrace_sampler_create(const SamplerOptions *options, GError **error);
