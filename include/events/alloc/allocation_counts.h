// Reads what the BPF program has counted at a process's collections: see allocation_tally.h.
#pragma once

#include "events/probe_points.h"

#include "runtime_facts.h"

// The probes that do the counting.
PointFinder allocation_counts_find_points;

void allocation_counts_start(const Sampler *sampler, pid_t pid);
// All zeroes until a collection has been seen.
AllocationCounts allocation_counts_read(const Sampler *sampler, pid_t pid);
