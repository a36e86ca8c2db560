// Uprobes: breakpoints that the kernel places in a target's code, and that run our BPF program.
// Each lasts as long as a descriptor of ours, so none outlives us, however we end.
#pragma once

#include "capture/target.h"
#include "process/mapped_file.h"

#include "probe_types.h"

struct sampler_bpf;

typedef struct {
    MappedFile *file;
    uint64_t offset; // in the file
    ProbeKind kind;
    bool is_stepped;         // see ProbeCookie
    bool is_in_haskell_file; // and not in a library such as libc, which all programs map
    uint32_t words_below;    // these two as in ProbeCookie
    uint8_t object_words;
} ProbePoint;

typedef struct PlacedProbes PlacedProbes;

// Before the programs are loaded: chooses and sizes what the probe triggers need.
void bpf_probes_configure(struct sampler_bpf *program, const SamplerOptions *options);

// Whether the kernel places and removes many at once, as from Linux 6.6. Otherwise each takes up to
// a tenth of a second to remove.
bool bpf_probes_come_in_bulk(const struct sampler_bpf *loaded);

// All MAX_PROBE_METERS of them, shared with the program; or NULL.
ProbeMeter *bpf_probes_map_meters(const struct sampler_bpf *loaded);
void bpf_probes_unmap_meters(ProbeMeter *meters);

// Of ProbePoint; it holds a reference to each point's file.
GArray *probe_points_create(void);
// Each time that `pid` reaches one of the points, the program runs with `cookie`, to which this
// adds what is particular to the point. A pid of 0 stands for every process, now and later. Any
// thread may place and remove probes. The error is ERROR_UNAVAILABLE if the process has exited.
PlacedProbes *bpf_probes_place(const struct sampler_bpf *loaded, pid_t pid, const GArray *points,
                               ProbeCookie cookie, GError **error);
// The breakpoints go at once, but the kernel then keeps the caller for some milliseconds.
void bpf_probes_remove(PlacedProbes *probes);
