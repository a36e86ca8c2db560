#include "collector/collector.h"

#include "base/clock.h"
#include "base/impatient_open.h"
#include "base/log.h"
#include "capture/bpf_sampler.h"
#include "collector/event_set.h"
#include "collector/placement.h"
#include "collector/target_check.h"
#include "events/runtime/facts.h"
#include "events/runtime/figures.h"
#include "events/runtime/settings.h"
#include "events/runtime/stalls.h"
#include "events/runtime/usage.h"
#include "profile/amounts.h"

#define TURN (40 * MILLISECOND)
#define MACHINE_TURN (200 * MILLISECOND)
// Naming a program's first samples can take longer than a brief command runs. So a recording of
// chosen programs has a starting phase, in which samples are held and turns are quick. It lets the
// events find the first runtime, and then watch its first moments, when it adds its capabilities.
// A command may be a script that starts several, so its turns stay quick for the phase's full
// length.
#define STARTING_TURN (3 * MILLISECOND)
#define LONGEST_START (500 * MILLISECOND)
#define START_AFTER_RUNTIME (60 * MILLISECOND)
#define MOST_HELD_BYTES (16 * MIB)
#define LONGEST_BATCH (180 * MILLISECOND)
#define FIGURES_INTERVAL (100 * MILLISECOND)
#define MACHINE_FIGURES_INTERVAL SECOND
#define SWEEP_INTERVAL (2 * SECOND)
#define IDLE_IMAGE_LIFETIME (30 * SECOND)
#define IDLE_PROCESS_LIFETIME (30 * SECOND)

struct Collector {
    const CollectorOptions *options;
    SamplerOptions sampling;
    ProfileInfo info;
    Symbolizer *symbolizer;
    TrackedProcesses processes;
    Sampler *sampler;
    Emitter emitter;
    EventSet *events;
    CpuPlacement placement;
    guint turn_timer;
    guint poll_timer;
    bool is_enabled;
    bool saw_haskell;
    uint64_t stop_time;
    uint64_t starting_until; // 0 outside the starting phase
    CaptureQueue *held;
    uint64_t next_batch;
    uint64_t next_sweep;
    uint64_t next_figures;
    Losses checked_losses;
};

static const Target *target_of(const Collector *collector) {
    return &collector->options->sampler.target;
}

static void note_cpu(Collector *collector, const Snapshot *snapshot) {
    const Trigger *timer = trigger_find(&collector->sampling, TRIGGER_TIMER);
    if (timer == &collector->sampling.triggers[snapshot->trigger] &&
        snapshot->flags & SNAPSHOT_HAS_REGISTERS && sampler_uses_bpf(collector->sampler) &&
        !target_is_everything(target_of(collector)))
        placement_note(&collector->placement, snapshot->cpu, snapshot->weight);
}

static bool is_starting(Collector *collector) {
    if (collector->starting_until &&
        (collector->stop_time || clock_until(collector->starting_until) == 0 ||
         capture_queue_bytes(collector->held) > MOST_HELD_BYTES))
        collector->starting_until = 0;
    return collector->starting_until;
}

static bool turns_are_quick(Collector *collector) {
    return is_starting(collector) || (target_of(collector)->kind == TARGET_COMMAND &&
                                      collector_time(collector) < LONGEST_START);
}

static void shorten_start(Collector *collector) {
    const GPtrArray *haskell = collector->processes.haskell;
    const TrackedProcess *first = is_starting(collector) && haskell->len ? haskell->pdata[0] : NULL;
    if (first && (first->runtime || first->has_ended || process_is_gone(first->process->pid)))
        collector->starting_until =
            MIN(collector->starting_until, clock_now() + START_AFTER_RUNTIME);
}

// Large batches find the tables in the CPU's caches, but a young recording may be about to end.
static uint64_t batch_time(const Collector *collector) {
    return CLAMP(collector_time(collector) / 25, STARTING_TURN, LONGEST_BATCH);
}

static void handle(Collector *collector, Capture *owned) {
    g_autoptr(Capture) capture = owned;
    const Snapshot *snapshot = capture->snapshot;
    if (snapshot->kind == SNAPSHOT_ENDING) {
        tracked_processes_note_ending(&collector->processes, capture);
        return;
    }
    guint known = collector->processes.haskell->len;
    // A system call may be the first that we hear of a process, and need not show a capability.
    bool insists = snapshot->kind != SNAPSHOT_SAMPLE ||
                   collector->sampling.triggers[snapshot->trigger].kind == TRIGGER_SYSCALL;
    TrackedProcess *tracked =
        tracked_processes_note(&collector->processes, collector->sampler, capture, insists);
    if (collector->processes.haskell->len > known) {
        if (!collector->saw_haskell && !target_is_everything(target_of(collector)))
            collector->starting_until = clock_now() + LONGEST_START;
        collector->saw_haskell = true;
        runtime_facts_introduce(collector->sampler, tracked);
        event_set_attach(collector->events, tracked);
    }
    note_cpu(collector, snapshot);
    if (snapshot->kind == SNAPSHOT_EXIT)
        figures_finish(tracked, &collector->emitter, snapshot);
    else if (snapshot->kind == SNAPSHOT_FORK)
        figures_inherit(tracked, snapshot);
    else if (snapshot->kind == SNAPSHOT_SAMPLE && collector->starting_until)
        capture_queue_push(collector->held, g_steal_pointer(&capture));
    else if (snapshot->kind == SNAPSHOT_SAMPLE)
        event_set_take(collector->events, tracked, capture);
}

// False if there is none.
static bool take_next(Collector *collector) {
    uint64_t until = sampler_queued_until(collector->sampler);
    g_autoptr(Capture) held = is_starting(collector) ? NULL : capture_queue_pop(collector->held);
    if (held) {
        event_set_take(collector->events, tracked_processes_find(&collector->processes, held),
                       held);
        return true;
    }
    Capture *capture = sampler_take(collector->sampler);
    if (capture) {
        until = MIN(until, capture->snapshot->time);
        handle(collector, capture);
    }
    if (capture_queue_bytes(collector->held) == 0)
        collector->emitter.delivered_until = MAX(collector->emitter.delivered_until, until);
    return capture;
}

// Timers and signals get their turn even if samples come faster than we can handle them.
void collector_drain(Collector *collector) {
    uint64_t deadline = collector->stop_time ? UINT64_MAX : clock_now() + batch_time(collector);
    while (take_next(collector) && clock_now() < deadline)
        continue;
}

void collector_flush(Collector *collector) {
    collector_drain(collector);
    FOR_EACH (TrackedProcess *, tracked, collector->processes.haskell) {
        if (collector->is_enabled)
            event_set_flush(collector->events, tracked);
    }
}

static void forget_process(void *context, TrackedProcess *tracked) {
    Collector *collector = context;
    event_set_forget(collector->events, tracked);
    runtime_metrics_flush(tracked, &collector->emitter);
    if (collector->emitter.sink.figures)
        figures_flush(tracked, &collector->emitter);
}

static void poll_figures(Collector *collector) {
    bool is_machine = target_is_everything(target_of(collector));
    if (!collector->is_enabled || clock_until(collector->next_figures) > 0)
        return;
    collector->next_figures = is_machine ? clock_now() + MACHINE_FIGURES_INTERVAL : 0;
    FOR_EACH (TrackedProcess *, tracked, collector->processes.haskell) {
        figures_poll(tracked, &collector->emitter, FIGURES_INTERVAL);
        if (!is_machine)
            runtime_facts_update(collector->sampler, tracked);
        runtime_metrics_poll(tracked, &collector->emitter);
        usage_poll(tracked, &collector->emitter);
        // A wait for a collection is no productive time in any profile, with or without -e gc.
        stalls_poll(tracked, &collector->emitter);
    }
}

static gboolean poll_events(void *context) {
    Collector *collector = context;
    collector_drain(collector);
    event_set_poll(collector->events, collector->processes.haskell);
    return G_SOURCE_CONTINUE;
}

static void sweep(Collector *collector, bool is_searching) {
    bool is_machine = target_is_everything(target_of(collector));
    tracked_processes_sweep(&collector->processes, collector->emitter.delivered_until,
                            is_machine ? IDLE_PROCESS_LIFETIME : UINT64_MAX, forget_process,
                            collector);
    sample_builder_forget(&collector->emitter.builder);
    symbolizer_sweep(collector->symbolizer, is_searching ? UINT64_MAX : IDLE_IMAGE_LIFETIME);
    collector->next_sweep = clock_now() + SWEEP_INTERVAL;
}

// The figures come first: a program may be about to exit.
static gboolean take_turn(void *context) {
    Collector *collector = context;
    uint64_t began = clock_now();
    if (turns_are_quick(collector) && collector->is_enabled)
        poll_events(collector);
    poll_figures(collector);
    if (clock_until(collector->next_batch) == 0 || sampler_is_backed_up(collector->sampler)) {
        collector->next_batch = clock_now() + batch_time(collector);
        collector_drain(collector);
        placement_update(&collector->placement);
    }
    bool is_searching = collector_update_names(collector);
    event_set_update(collector->events);
    if (clock_until(collector->next_sweep) == 0)
        sweep(collector, is_searching);
    shorten_start(collector);
    bool is_quick = turns_are_quick(collector);
    sampler_set_eager(collector->sampler, is_quick);
    uint64_t usual = target_is_everything(target_of(collector)) ? MACHINE_TURN : TURN;
    // From this turn's start, so that under load one follows another.
    uint64_t rest = clock_until(began + (is_quick ? STARTING_TURN : usual));
    collector->turn_timer =
        g_timeout_add((guint)((rest + MILLISECOND - 1) / MILLISECOND), take_turn, collector);
    return G_SOURCE_REMOVE;
}

// Finding the runtime in a large file takes as long as a brief command runs, so it is done first.
static void open_command(Collector *collector, const char *program) {
    g_autofree char *path = g_find_program_in_path(program);
    g_autofree char *real = path ? realpath(path, NULL) : NULL;
    MappedFile *file = real ? mapped_file_open_path(real) : NULL;
    if (file)
        image_cache_image(symbolizer_images(collector->symbolizer), file);
    mapped_file_unref(file);
}

static bool set_up(Collector *collector, GError **error) {
    const CollectorOptions *options = collector->options;
    collector->sampling = options->sampler;
    collector->events = event_set_plan(options->events, options->markers, options->counter_period,
                                       &collector->sampling, error);
    if (!collector->events ||
        !target_check(options, symbolizer_images(collector->symbolizer), error) ||
        !(collector->sampler = sampler_create(&collector->sampling, error)))
        return false;
    if (options->command)
        open_command(collector, options->command[0]);
    EventSetup common = {.options = &options->event_options,
                         .sampling = &collector->sampling,
                         .command = options->command,
                         .emitter = &collector->emitter,
                         .sampler = collector->sampler};
    if (!event_set_start(collector->events, common, error))
        return false;
    collector->emitter.start_time = clock_now();
    collector->info = (ProfileInfo){clock_read(CLOCK_REALTIME),
                                    text_new(sampler_backend(collector->sampler)->name),
                                    target_describe(options)};
    event_set_describe(collector->events, &collector->info);
    return true;
}

Collector *collector_create(const CollectorOptions *options, GError **error) {
    Collector *collector = g_new0(Collector, 1);
    collector->options = options;
    collector->held = capture_queue_create();
    // A chosen program's files are worth any wait. Among all programs, the others would pay for it.
    if (target_is_everything(target_of(collector)))
        impatient_open_set_limit(SECOND);
    placement_init(&collector->placement);
    collector->symbolizer = symbolizer_create(&options->symbols);
    collector->emitter.checker = checker_create(&collector->info);
    collector->emitter.is_of_command = options->command;
    collector->emitter.builder.symbolizer = collector->symbolizer;
    tracked_processes_init(&collector->processes, symbolizer_images(collector->symbolizer));
    if (set_up(collector, error))
        return collector;
    collector_destroy(collector);
    return NULL;
}

void collector_destroy(Collector *collector) {
    if (!collector)
        return;
    g_clear_handle_id(&collector->turn_timer, g_source_remove);
    g_clear_handle_id(&collector->poll_timer, g_source_remove);
    capture_queue_destroy(collector->held);
    event_set_destroy(collector->events);
    sampler_destroy(collector->sampler);
    tracked_processes_clear(&collector->processes);
    emitter_clear(&collector->emitter);
    symbolizer_destroy(collector->symbolizer);
    checker_destroy(collector->emitter.checker);
    profile_info_clear(&collector->info);
    g_free(collector);
}

const ProfileInfo *collector_info(const Collector *collector) {
    return &collector->info;
}

const char *collector_fallback_reason(const Collector *collector) {
    return sampler_fallback_reason(collector->sampler);
}

void collector_start(Collector *collector, Sink sink) {
    collector->emitter.sink = sink;
    symbolizer_set_sink(collector->symbolizer, &collector->emitter.sink);
    // A command is sampled in the loader first, before anything shows what kind of program it is.
    if (target_of(collector)->kind == TARGET_COMMAND)
        collector->starting_until = clock_now() + LONGEST_START;
    collector->turn_timer = g_timeout_add(0, take_turn, collector);
}

void collector_set_enabled(Collector *collector, bool enabled) {
    if (collector->is_enabled == enabled)
        return;
    collector->is_enabled = enabled;
    if (enabled) {
        collector->emitter.enable_time = clock_now();
        checker_restart(collector->emitter.checker);
    }
    sampler_set_enabled(collector->sampler, enabled);
    event_set_enable(collector->events, enabled);
    g_clear_handle_id(&collector->poll_timer, g_source_remove);
    uint64_t interval = event_set_poll_interval(collector->events);
    if (enabled && interval)
        collector->poll_timer =
            g_timeout_add((guint)(interval / MILLISECOND), poll_events, collector);
    FOR_EACH (TrackedProcess *, tracked, collector->processes.haskell) {
        if (enabled)
            event_set_attach(collector->events, tracked);
        else
            forget_process(collector, tracked);
    }
}

void collector_stop(Collector *collector) {
    if (collector->stop_time)
        return;
    // The last readings are taken however recent the ones before them are.
    collector->next_figures = 0;
    FOR_EACH (TrackedProcess *, tracked, collector->processes.haskell)
        tracked->usage.pace = (Pace){0};
    poll_figures(collector);
    sampler_set_enabled(collector->sampler, false);
    collector->stop_time = collector->emitter.stop_time = clock_now();
    placement_release(&collector->placement);
    sampler_stop(collector->sampler);
    collector_drain(collector);
    collector_set_enabled(collector, false);
    g_clear_handle_id(&collector->turn_timer, g_source_remove);
    const SampleBuilder *builder = &collector->emitter.builder;
    if (builder->checked_stacks > 0)
        log_notice("%" PRIu64
                   " stacks that share chunks were checked against whole copies: %" PRIu64
                   " differ",
                   builder->checked_stacks, builder->unequal_stacks);
    uint64_t cut = sampler_uses_bpf(collector->sampler)
                       ? bpf_sampler_cut_under_pressure(sampler_backend(collector->sampler))
                       : 0;
    if (cut > 0)
        log_notice("%s deep stack%s kept only the innermost frames, since there was no time to "
                   "copy or read them whole; a lower -F keeps more",
                   spell_count(cut).text, plural(cut));
}

void collector_follow_wall_clock(Collector *collector) {
    uint64_t start = clock_read(CLOCK_REALTIME) - collector_time(collector);
    if (llabs((int64_t)(start - collector->info.wall_start)) > (int64_t)SECOND)
        collector->info.wall_start = start;
}

const char *collector_update_names(Collector *collector) {
    return symbolizer_update(collector->symbolizer);
}

uint64_t collector_time(const Collector *collector) {
    return emitter_time(&collector->emitter,
                        collector->stop_time ? collector->stop_time : clock_now());
}

SampleCounts collector_counts(const Collector *collector, uint32_t event) {
    SampleCounts counts = collector->emitter.counts[event];
    counts.lost = event_set_lost(collector->events, event);
    return counts;
}

Losses collector_losses(const Collector *collector) {
    Losses losses = {0};
    for (uint32_t i = 0; i < collector->info.event_count; i++)
        losses.by_event[i] = event_set_lost(collector->events, i);
    return losses;
}

void collector_tell_of_gaps(Collector *collector) {
    Losses all = collector_losses(collector);
    Losses lost = losses_since(&collector->checked_losses, &all);
    collector->checked_losses = all;
    Checks checks = checker_take(collector->emitter.checker, &lost);
    for (uint32_t i = 0; i < collector->info.event_count; i++) {
        g_autofree char *gap =
            check_describe(&checks.by_event[i], &collector->info.events[i], lost.by_event[i]);
        if (gap)
            log_notice("%s", gap);
    }
}

const GError *collector_failure(const Collector *collector) {
    return event_set_failure(collector->events);
}

bool collector_saw_haskell(const Collector *collector) {
    return collector->saw_haskell;
}
