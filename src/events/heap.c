// Censuses of the heap over time. A census can take seconds, so its long parts run on a thread of
// their own, while the main thread goes on with the other events. Only the main thread may make
// names, so the work passes back and forth:
//
//   take the snapshot (worker), name its kinds (main), fold the retainers (worker), send it (main)
//
// One snapshot is taken at a time, whatever the number of processes, since each copies a whole
// heap. But the first search for a large program's names can last ten seconds, so snapshots go on
// being taken while earlier ones wait for that.
#include "events/event.h"

#include "base/log.h"
#include "heap/census.h"
#include "profile/heap_topics.h"

#define POLL_INTERVAL (20 * MILLISECOND)
#define NAMING_SLICE (5 * MILLISECOND)
#define DEFAULT_INTERVAL SECOND
#define FIRST_DELAY (100 * MILLISECOND) // for a program that has only just started
// From the end of `main` until we have seen the process exit.
#define WIND_DOWN (300 * MILLISECOND)
#define LONGEST_RETRY (60 * SECOND)
// No snapshot is taken while those that wait are this many, or this large.
#define LONGEST_BACKLOG 64
#define BACKLOG_BYTES (256 * MIB)

// The time from one census to the next is at least these multiples of what the last one cost.
typedef struct {
    uint64_t cpu;
    uint64_t pause;
} Spacing;

static const Spacing default_spacing = {10, 100};
static const Spacing spacing_with_interval = {2, 10};

typedef enum { STAGE_TAKING, STAGE_NAMING, STAGE_FOLDING } Stage;

typedef struct {
    TrackedProcess *tracked;
    HeapTarget *target;
    SnapshotOptions options;
    uint64_t started;
    Stage stage;
    GThread *worker;
    atomic_bool worker_is_done;
    atomic_bool is_cancelled;
    uint64_t cpu_time; // of the latest worker
    HeapSnapshot *snapshot;
    GError *error;
    HeapLabels *labels;
    GArray *groups;
} Job;

typedef struct {
    uint64_t next_census;
    uint64_t censuses;
    uint64_t ended_at;        // when we saw that the process had, or 0
    uint64_t last_live_bytes; // of the last that was sent
    unsigned failures;        // in a row
    bool lacked_room_for_paths;
} Schedule;

typedef struct {
    Event event;
    const EventSetup *setup;
    GHashTable *schedules; // by TrackedProcess
    Job *taking;           // or NULL
    GPtrArray *taken;      // of Job, oldest first
    uint64_t next_job;     // bounds our CPU time over all processes
} HeapEvent;

static void *work(void *context) {
    Job *job = context;
    if (job->stage == STAGE_TAKING)
        job->snapshot = heap_snapshot_take(job->target, &job->options, &job->error);
    else
        job->groups = retainers_fold(&job->snapshot->live, job->labels);
    job->cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    job->worker_is_done = true;
    return NULL;
}

static void start_worker(Job *job, Stage stage) {
    job->stage = stage;
    job->worker_is_done = false;
    job->worker = g_thread_new("heap", work, job);
}

static void job_destroy(Job *job) {
    job->is_cancelled = true;
    g_clear_pointer(&job->worker, g_thread_join);
    g_clear_pointer(&job->groups, g_array_unref);
    heap_labels_destroy(job->labels);
    heap_snapshot_destroy(job->snapshot);
    heap_target_destroy(job->target);
    g_clear_error(&job->error);
    g_free(job);
}

static Symbolizer *symbolizer_of(const HeapEvent *self) {
    return self->setup->emitter->builder.symbolizer;
}

static Schedule *schedule_of(const HeapEvent *self, TrackedProcess *tracked) {
    Schedule *schedule = g_hash_table_lookup(self->schedules, tracked);
    if (!schedule) {
        schedule = g_new(Schedule, 1);
        *schedule = (Schedule){clock_now() + (self->setup->command ? FIRST_DELAY : 0)};
        g_hash_table_insert(self->schedules, tracked, schedule);
    }
    return schedule;
}

static void start_job(HeapEvent *self, TrackedProcess *tracked) {
    ProcessSource *source = process_source_attach(tracked->process->pid, NULL);
    HeapTarget *target =
        source ? heap_target_create(symbolizer_images(symbolizer_of(self)), source) : NULL;
    if (!target) { // it is ending, or has become another program
        schedule_of(self, tracked)->next_census = clock_now() + DEFAULT_INTERVAL;
        return;
    }
    Job *job = self->taking = g_new(Job, 1);
    *job = (Job){
        tracked,
        target,
        {PATHS_DOMINATORS, self->setup->sampling->max_pause, .is_cancelled = &job->is_cancelled},
        clock_now()};
    start_worker(job, STAGE_TAKING);
}

static void forward_sample(void *context, const Sample *sample) {
    Emitter *emitter = context;
    sample_counts_add(&emitter->counts[sample->event], sample);
    emitter->sink.sample(emitter->sink.context, sample);
}

static void forward_metrics(void *emitter, const MetricSet *metrics) {
    emitter_send_metrics(emitter, metrics);
}

static void send_census(HeapEvent *self, const Job *job, Schedule *schedule) {
    Emitter *emitter = self->setup->emitter;
    Retainer *retainers = retainers_name(job->groups, job->labels);
    if (!retainers && !schedule->lacked_room_for_paths)
        log_notice("there is no room to find who holds the heap of process %d, so only its census "
                   "is recorded; give ghc-spy more memory",
                   job->tracked->process->pid);
    schedule->lacked_room_for_paths |= !retainers;
    HeapCensus census = {job->snapshot, job->labels, &job->tracked->sampled, retainers};
    heap_census_send(&census, &(Sink){emitter, forward_sample, .metrics = forward_metrics},
                     self->setup->index, emitter_time(emitter, job->snapshot->time));
    retainer_destroy(retainers);
    schedule->last_live_bytes = job->snapshot->live.totals.live;
}

// One program that cannot be read should not end the profile of others, or of other events.
static void note_failure(HeapEvent *self, Job *job, Schedule *schedule) {
    bool has_ended = !tracked_runtime(job->tracked) || job->is_cancelled;
    bool is_all_there_is = g_hash_table_size(self->schedules) == 1 && schedule->censuses == 0 &&
                           self->setup->sampling->trigger_count == 0 && !self->setup->command;
    if (!has_ended && is_all_there_is && job->error->code != ERROR_UNAVAILABLE)
        self->event.failure = g_steal_pointer(&job->error);
    else if (!has_ended && schedule->failures == 0)
        log_notice("no census of the heap was taken: %s", job->error->message);
    schedule->failures++;
}

static Spacing spacing_of(const HeapEvent *self) {
    return self->setup->options->heap_interval ? spacing_with_interval : default_spacing;
}

static void schedule_next(HeapEvent *self, const Job *job, Schedule *schedule) {
    uint64_t wait = self->event.sample_interval;
    uint64_t retry = MIN(DEFAULT_INTERVAL << MIN(schedule->failures, 8), LONGEST_RETRY);
    wait = MAX(wait, job->error ? retry : spacing_of(self).pause * job->snapshot->pause);
    schedule->next_census = job->started + wait;
    self->next_job = job->started + spacing_of(self).cpu * job->cpu_time;
}

// Waits for the snapshot that is being taken, and puts it in line for its names.
static void end_taking(HeapEvent *self) {
    Job *job = g_steal_pointer(&self->taking);
    Schedule *schedule = schedule_of(self, job->tracked);
    g_clear_pointer(&job->worker, g_thread_join);
    schedule_next(self, job, schedule);
    if (job->error)
        note_failure(self, job, schedule);
    if (!job->snapshot || (job->is_cancelled && job->snapshot->live.is_cut_short)) {
        job_destroy(job);
        return;
    }
    schedule->censuses++;
    schedule->failures = 0;
    job->stage = STAGE_NAMING;
    job->labels = heap_labels_create(symbolizer_of(self), job->target->source->map,
                                     job->snapshot->live.kinds);
    g_ptr_array_add(self->taken, job);
}

// Once `main` has returned, nearly nothing is live, and a census would hide what grew until then.
// So one that has shrunk by half is held for a moment, to see whether the program goes on.
static bool may_show_exit(const Job *job, const Schedule *schedule) {
    return job->snapshot->live.totals.live < schedule->last_live_bytes / 2 &&
           (schedule->ended_at ? schedule->ended_at : clock_now()) <
               job->snapshot->time + WIND_DOWN;
}

// Takes the process's oldest snapshot as far as it can go now; with `waits`, through its present
// stage in any case. False if it has none.
static bool advance_oldest(HeapEvent *self, const TrackedProcess *tracked, bool waits) {
    Job *job = NULL;
    FOR_EACH (Job *, each, self->taken)
        job = !job && each->tracked == tracked ? each : job;
    if (!job)
        return false;
    bool has_ended = schedule_of(self, job->tracked)->ended_at;
    if (may_show_exit(job, schedule_of(self, job->tracked)) && (has_ended || !waits)) {
        if (has_ended)
            g_ptr_array_remove(self->taken, job);
    } else if (job->stage == STAGE_NAMING) {
        if (waits)
            heap_labels_finish(job->labels);
        if (heap_labels_advance(job->labels, clock_now() + NAMING_SLICE))
            start_worker(job, STAGE_FOLDING);
    } else if (waits || job->worker_is_done) {
        g_clear_pointer(&job->worker, g_thread_join);
        self->next_job += spacing_of(self).cpu * job->cpu_time;
        send_census(self, job, schedule_of(self, job->tracked));
        g_ptr_array_remove(self->taken, job);
    }
    return true;
}

static bool has_long_backlog(const HeapEvent *self) {
    uint64_t bytes = 0;
    FOR_EACH (const Job *, job, self->taken) {
        const LiveHeap *live = &job->snapshot->live;
        bytes += live->graph.nodes.capacity + live->graph.sizes.capacity +
                 live->kinds->all->len * sizeof(HeapKind);
    }
    return self->taken->len >= LONGEST_BACKLOG || bytes >= BACKLOG_BYTES;
}

// The process that has waited longest goes first.
static bool is_due(const HeapEvent *self, const Schedule *schedule) {
    GHashTableIter others;
    g_hash_table_iter_init(&others, self->schedules);
    for (void *other; g_hash_table_iter_next(&others, NULL, &other);) {
        if (((Schedule *)other)->next_census < schedule->next_census)
            return false;
    }
    return clock_until(MAX(schedule->next_census, self->next_job)) == 0;
}

static void poll_process(Event *event, TrackedProcess *tracked) {
    HeapEvent *self = (HeapEvent *)event;
    if (self->taking && self->taking->worker_is_done)
        end_taking(self);
    advance_oldest(self, tracked, false);
    Schedule *schedule = schedule_of(self, tracked);
    if (self->taking || self->event.failure || !is_due(self, schedule) || has_long_backlog(self))
        return;
    if (tracked_runtime(tracked))
        start_job(self, tracked);
    else
        schedule->next_census = clock_now() + POLL_INTERVAL;
}

// A recording should have at least one census, however long that takes.
static void forget(Event *event, TrackedProcess *tracked) {
    HeapEvent *self = (HeapEvent *)event;
    if (!tracked_runtime(tracked))
        schedule_of(self, tracked)->ended_at = clock_now();
    if (self->taking && self->taking->tracked == tracked) {
        self->taking->is_cancelled = tracked->has_ended || schedule_of(self, tracked)->censuses > 0;
        end_taking(self);
    }
    while (advance_oldest(self, tracked, true))
        continue;
    g_hash_table_remove(self->schedules, tracked);
}

static void destroy(Event *event) {
    HeapEvent *self = (HeapEvent *)event;
    g_clear_pointer(&self->taking, job_destroy);
    g_ptr_array_unref(self->taken);
    g_hash_table_unref(self->schedules);
    g_free(self);
}

static Event *create(const EventSetup *setup, GError **error) {
    HeapEvent *self = g_new(HeapEvent, 1);
    uint64_t asked = setup->options->heap_interval;
    *self = (HeapEvent){{.poll = poll_process,
                         .forget = forget,
                         .destroy = destroy,
                         .sample_interval = asked ? asked : DEFAULT_INTERVAL,
                         .poll_interval = asked ? MIN(asked / 4, POLL_INTERVAL) : POLL_INTERVAL},
                        setup,
                        g_hash_table_new_full(NULL, NULL, NULL, g_free),
                        .taken = g_ptr_array_new_with_free_func((GDestroyNotify)job_destroy)};
    return &self->event;
}

DEFINE_EVENT(heap, HEAP_EVENT, UNIT_BYTES, TRIGGER_NONE, create, .needs_chosen_programs = true)
