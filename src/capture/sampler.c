#include "capture/sampler.h"

#include "base/clock.h"
#include "base/scheduling.h"
#include "capture/bpf_sampler.h"
#include "capture/ptrace_sampler.h"

#include <malloc.h>
#include <stdatomic.h>

#define BACKLOG_BYTES (2 * MIB)
#define KEPT_FREE_BYTES (16 * MIB)

struct Sampler {
    Backend *backend;
    bool uses_bpf;
    char *fallback_reason;
    CaptureQueue *queue;
    GThread *thread;
    atomic_bool is_eager;
    atomic_bool is_stopping;
    _Atomic uint64_t queued_until;
};

static void *run(void *context) {
    Sampler *sampler = context;
    if (!sampler->uses_bpf)
        thread_wake_promptly();
    while (!sampler->is_stopping)
        sampler->queued_until = sampler->backend->poll(sampler->backend, sampler->queue,
                                                       sampler->is_eager ? POLL_EAGER : POLL_USUAL);
    sampler->backend->poll(sampler->backend, sampler->queue, POLL_LAST);
    return NULL;
}

static Backend *fall_back(Sampler *sampler, const SamplerOptions *options, GError *refusal,
                          GError **error) {
    g_autoptr(GError) own = NULL;
    Backend *backend = ptrace_sampler_create(options, &own);
    if (backend)
        sampler->fallback_reason = g_strdup(refusal->message);
    else
        g_propagate_error(error, g_error_copy(own->code == ERROR_UNAVAILABLE ? refusal : own));
    return backend;
}

static Backend *choose_backend(Sampler *sampler, const SamplerOptions *options, GError **error) {
    if (options->choice == SAMPLER_PTRACE)
        return ptrace_sampler_create(options, error);
    g_autoptr(GError) refusal = NULL;
    Backend *backend = bpf_sampler_create(options, &refusal);
    sampler->uses_bpf = backend;
    if (!backend && refusal->code == ERROR_UNAVAILABLE && options->choice == SAMPLER_AUTOMATIC)
        return fall_back(sampler, options, refusal, error);
    if (!backend)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return backend;
}

Sampler *sampler_create(const SamplerOptions *options, GError **error) {
    // Snapshots of deep stacks are large, and are freed in batches. By default malloc would give
    // their pages back to the kernel each time, and fault them in again for the next batch.
    mallopt(M_MMAP_THRESHOLD, (int)(KEPT_FREE_BYTES / 4));
    mallopt(M_TRIM_THRESHOLD, (int)KEPT_FREE_BYTES);
    Sampler *sampler = g_new0(Sampler, 1);
    sampler->backend = choose_backend(sampler, options, error);
    if (!sampler->backend) {
        g_free(sampler);
        return NULL;
    }
    sampler->queue = capture_queue_create();
    sampler->is_eager = options->target.kind == TARGET_COMMAND;
    sampler->thread = g_thread_new("sampler", run, sampler);
    return sampler;
}

void sampler_stop(Sampler *sampler) {
    if (!sampler->thread)
        return;
    sampler_set_enabled(sampler, false);
    sampler->is_stopping = true;
    g_thread_join(g_steal_pointer(&sampler->thread));
}

void sampler_destroy(Sampler *sampler) {
    if (!sampler)
        return;
    sampler_stop(sampler);
    sampler->backend->destroy(sampler->backend);
    capture_queue_destroy(sampler->queue);
    g_free(sampler->fallback_reason);
    g_free(sampler);
}

Backend *sampler_backend(const Sampler *sampler) {
    return sampler->backend;
}

bool sampler_uses_bpf(const Sampler *sampler) {
    return sampler->uses_bpf;
}

const char *sampler_fallback_reason(const Sampler *sampler) {
    return sampler->fallback_reason;
}

void sampler_set_enabled(Sampler *sampler, bool enabled) {
    sampler->backend->set_enabled(sampler->backend, enabled);
}

void sampler_set_eager(Sampler *sampler, bool is_eager) {
    sampler->is_eager = is_eager;
}

Capture *sampler_take(Sampler *sampler) {
    return capture_queue_pop(sampler->queue);
}

bool sampler_is_backed_up(const Sampler *sampler) {
    return capture_queue_bytes(sampler->queue) > BACKLOG_BYTES;
}

uint64_t sampler_lost(const Sampler *sampler, uint32_t trigger) {
    return sampler->backend->lost(sampler->backend, trigger) +
           capture_queue_lost(sampler->queue, trigger);
}

uint64_t sampler_queued_until(const Sampler *sampler) {
    return sampler->queued_until;
}
