#include "events/io/tracing.h"

#include "capture/bpf_sampler.h"
#include "capture/syscall_tracer.h"
#include "probes/budget.h"

// A run has one sampler, and turns all its events on and off together.
static struct {
    struct sampler_bpf *program;
    SyscallTracer *tracer;
} tracing;

bool tracing_join(const EventSetup *setup, GError **error) {
    const Backend *backend = sampler_backend(setup->sampler);
    tracing.program = bpf_sampler_program(backend);
    return probe_budget_join(backend, setup->options->probe_budget, error);
}

void tracing_leave(void) {
    g_clear_pointer(&tracing.tracer, syscall_tracer_destroy);
    probe_budget_leave();
}

void tracing_set_enabled(Event *event, bool enabled) {
    if (!enabled)
        g_clear_pointer(&tracing.tracer, syscall_tracer_destroy);
    else if (!tracing.tracer && !event->failure)
        tracing.tracer = syscall_tracer_create(tracing.program, &event->failure);
}
