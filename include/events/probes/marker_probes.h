// Uprobes on the runtime's traceMarker# and traceEvent#. Where they cannot work, says why.
#pragma once

#include "capture/sampler.h"
#include "names/symbolizer.h"

typedef struct MarkerProbes MarkerProbes;

MarkerProbes *marker_probes_create(Symbolizer *symbolizer, const Sampler *sampler);
void marker_probes_destroy(MarkerProbes *probes);

// For a command that has yet to start, so that its first markers are not missed.
void marker_probes_prepare(MarkerProbes *probes, pid_t pid, const char *program);
// `runtime` is the image that holds the runtime. Probing it again for a process does nothing.
void marker_probes_attach(MarkerProbes *probes, pid_t pid, Image *runtime);
// Places the probes that were waiting for names, and removes those of processes that have gone.
void marker_probes_update(MarkerProbes *probes);
