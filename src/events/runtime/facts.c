#include "events/runtime/facts.h"

#include "capture/bpf_sampler.h"
#include "rts/live/nursery.h"

#include "code_hints.h"
#include "runtime_facts.h"
#include "sampler.skel.h"

#include <bpf/bpf.h>

static int map_of(const Sampler *sampler) {
    return bpf_map__fd(bpf_sampler_program(sampler_backend(sampler))->maps.runtime_facts);
}

// The runtime is linked last, so its variables are the last ones.
static uint64_t exit_copy_address(const TrackedProcess *tracked) {
    uint64_t end = tracked->runtime_file.variables.end;
    return end + -end % BLOCK_BYTES - EXIT_COPY_BYTES;
}

void runtime_facts_introduce(const Sampler *sampler, TrackedProcess *tracked) {
    if (!sampler_uses_bpf(sampler))
        return;
    RuntimeFacts facts = {exit_copy_address(tracked)};
    const pid_t *pid = &tracked->process->pid;
    if (bpf_map_update_elem(map_of(sampler), pid, &facts, BPF_NOEXIST) == 0 ||
        !tracked->process->is_fork || bpf_map_lookup_elem(map_of(sampler), pid, &facts) != 0 ||
        !facts.inherited_bytes)
        return;
    tracked->statistics.inherited_bytes = facts.inherited_bytes;
    tracked->statistics.lacks_inheritance = false;
}

void runtime_facts_update(const Sampler *sampler, TrackedProcess *tracked) {
    const Runtime *runtime = tracked_runtime(tracked);
    if (!runtime || !tracked->has_new_runtime)
        return;
    tracked->has_new_runtime = false;
    Memory memory = tracked_memory(tracked);
    RuntimeFacts facts = {exit_copy_address(tracked),
                          .large_counter = runtime->generations + GENERATION_NEW_LARGE_WORDS,
                          .allocated_offset = runtime->file.layout.capability_allocated,
                          .pinned_offset = runtime->file.layout.capability_pinned_block};
    Extent nurseries = nursery_array(runtime, &memory);
    uint64_t nursery_count = (nurseries.end - nurseries.start) / NURSERY_BYTES;
    facts.nurseries = nurseries.start;
    facts.nursery_count = nursery_count <= MAX_NOTED_NURSERIES ? (uint32_t)nursery_count : 0;
    if (runtime->capability_count <= MAX_NOTED_CAPABILITIES) {
        facts.capability_count = runtime->capability_count;
        memcpy(facts.capabilities, runtime->capabilities,
               runtime->capability_count * sizeof(uint64_t));
    }
    Backend *backend = sampler_backend(sampler);
    backend->note_runtime(backend, tracked->process->pid, &facts);
}
