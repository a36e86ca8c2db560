#include "events/tracked_processes.h"

#include "base/clock.h"
#include "capture/bpf_sampler.h"
#include "rts/live/threads.h"

#include <sys/wait.h>

// The search is repeated ever more rarely: programs add capabilities mostly as they start.
#define FIRST_RUNTIME_SEARCH_INTERVAL (10 * MILLISECOND)
#define LONGEST_RUNTIME_SEARCH_INTERVAL (15 * SECOND)
#define SEARCH_REST_RATIO 20
#define HASTE_WHILE_UNFOUND 10

static void tracked_destroy(void *pointer) {
    TrackedProcess *tracked = pointer;
    sampled_process_clear(&tracked->sampled);
    process_unref(tracked->process);
    code_map_unref(tracked->map);
    g_clear_pointer(&tracked->quota_levels, g_array_unref);
    g_clear_pointer(&tracked->memory_levels, g_array_unref);
    text_unref(tracked->usage.description);
    g_free(tracked->runtime);
    g_free(tracked);
}

void tracked_processes_init(TrackedProcesses *processes, ImageCache *images) {
    *processes = (TrackedProcesses){
        images, g_hash_table_new_full(NULL, NULL, NULL, tracked_destroy), g_ptr_array_new()};
}

void tracked_processes_clear(TrackedProcesses *processes) {
    g_clear_pointer(&processes->by_serial, g_hash_table_unref);
    g_clear_pointer(&processes->haskell, g_ptr_array_unref);
}

static TrackedProcess *add(TrackedProcesses *processes, const Sampler *sampler, Process *process) {
    TrackedProcess *tracked = g_new0(TrackedProcess, 1);
    FOR_EACH (TrackedProcess *, earlier, processes->haskell) {
        if (earlier->process->pid != process->pid)
            continue;
        earlier->has_ended = true;
        tracked->cpu_time_before = process->is_fork ? 0 : earlier->cpu_time_at_exec;
    }
    tracked->sampler = sampler;
    tracked->process = process_ref(process);
    tracked->sampled = (SampledProcess){++processes->last_id,
                                        (uint32_t)process->pid,
                                        text_new(process->name),
                                        text_new(process->command),
                                        NULL,
                                        text_new(process->container)};
    tracked->statistics.is_forked = tracked->statistics.lacks_inheritance = process->is_fork;
    tracked->first_seen = clock_now();
    g_hash_table_insert(processes->by_serial, as_key(process->serial), tracked);
    return tracked;
}

TrackedProcess *tracked_processes_find(const TrackedProcesses *processes, const Capture *capture) {
    return g_hash_table_lookup(processes->by_serial, as_key(capture->process->serial));
}

TrackedProcess *tracked_processes_note(TrackedProcesses *processes, const Sampler *sampler,
                                       const Capture *capture, bool insists) {
    TrackedProcess *tracked = tracked_processes_find(processes, capture);
    if (!tracked)
        tracked = add(processes, sampler, capture->process);
    if (tracked->map != capture->map) {
        code_map_unref(tracked->map);
        tracked->map = code_map_ref(capture->map);
    }
    tracked->last_seen =
        MAX(tracked->last_seen, capture->snapshot->time ? capture->snapshot->time : clock_now());
    if (tracked->sampled.runtime || tracked->searched_map == capture->map->serial ||
        !(insists || capture->snapshot->capability))
        return tracked;
    // The runtime that such a child sees is its parent's.
    if (capture->snapshot->flags & SNAPSHOT_BORROWS_MEMORY ||
        (capture->process->is_fork && process_borrows_memory(capture->process->pid)))
        return tracked;
    tracked->searched_map = capture->map->serial;
    LoadedRuntime loaded = runtime_lookup(processes->images, capture->map);
    if (loaded.image) {
        tracked->sampled.runtime = runtime_identifier(loaded.image);
        tracked->runtime_file = loaded.file;
        g_ptr_array_add(processes->haskell, tracked);
    }
    return tracked;
}

// The kernel also marks a process that was ending anyway when memory ran out.
void tracked_processes_note_ending(const TrackedProcesses *processes, const Capture *capture) {
    TrackedProcess *tracked = tracked_processes_find(processes, capture);
    if (!tracked)
        return;
    int status = tracked->status = (int)capture->snapshot->weight;
    tracked->has_ended = tracked->has_status = true;
    tracked->was_killed = WIFSIGNALED(status);
    tracked->ran_out_of_memory = capture->snapshot->flags & SNAPSHOT_OUT_OF_MEMORY &&
                                 WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

void tracked_processes_sweep(TrackedProcesses *processes, uint64_t delivered_until,
                             uint64_t idle_time,
                             void (*forget)(void *context, TrackedProcess *tracked),
                             void *context) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, processes->by_serial);
    for (TrackedProcess *tracked; g_hash_table_iter_next(&iterator, NULL, (void **)&tracked);) {
        // A process may run on in C after its runtime has ended.
        if (tracked->ended_by < tracked->last_seen)
            tracked->ended_by =
                tracked->has_ended || process_is_gone(tracked->process->pid) ? clock_now() : 0;
        uint64_t idle = delivered_until - MIN(delivered_until, tracked->last_seen);
        if (idle > idle_time || (tracked->ended_by && tracked->ended_by < delivered_until)) {
            forget(context, tracked);
            g_ptr_array_remove(processes->haskell, tracked);
            g_hash_table_iter_remove(&iterator);
        }
    }
}

Memory tracked_memory(const TrackedProcess *tracked) {
    return process_memory(tracked->process->pid);
}

// Memory is read by pid. A program that execs itself has its variables where they were, so a search
// that comes late finds the next program's runtime. Asked after the search, this rules that out.
static bool has_been_replaced(const TrackedProcess *tracked) {
    const Process *process = tracked->process;
    return sampler_uses_bpf(tracked->sampler) &&
           bpf_sampler_latest_exec(sampler_backend(tracked->sampler), process->pid) >
               (process->started ? process->started : tracked->first_seen);
}

const Runtime *tracked_runtime(TrackedProcess *tracked) {
    Memory memory = tracked_memory(tracked);
    tracked->has_ended |= tracked->runtime && !runtime_is_alive(tracked->runtime, &memory);
    if (tracked->has_ended)
        return NULL;
    if (pace_begin(&tracked->runtime_search)) {
        g_autofree Runtime *found = g_new(Runtime, 1);
        if (runtime_find(&memory, &tracked->runtime_file, found)) {
            tracked->has_ended = has_been_replaced(tracked);
            if (tracked->has_ended)
                return NULL;
            if (!tracked->runtime)
                statistics_note_inheritance(found, &memory, &tracked->statistics);
            threads_find_spare_lists(found, &memory);
            tracked->has_new_runtime = true;
            g_free(tracked->runtime);
            tracked->runtime = g_steal_pointer(&found);
        }
        uint64_t age =
            (clock_now() - tracked->first_seen) / (tracked->runtime ? 1 : HASTE_WHILE_UNFOUND);
        uint64_t pause = CLAMP(age, FIRST_RUNTIME_SEARCH_INTERVAL, LONGEST_RUNTIME_SEARCH_INTERVAL);
        pace_end(&tracked->runtime_search, SEARCH_REST_RATIO, pause, UINT64_MAX);
    }
    return tracked->runtime;
}

bool tracked_is_uncounted(const TrackedProcess *tracked) {
    return tracked->sampled.runtime && tracked->exit_time && !tracked->allocated_at_exit &&
           !tracked->runtime &&
           (!tracked->process->is_fork || tracked->statistics.lacks_inheritance);
}
