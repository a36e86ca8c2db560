// Each listing of a program's Haskell threads gives the waiting ones the time since the last, with
// the stack that it has copied. A running thread's time comes from CPU samples, and so does its
// stack for the time in which it had its capability but no CPU.
#include "events/event.h"

#include "base/clock.h"
#include "capture/bpf_sampler.h"
#include "capture/syscall_tracer.h"
#include "events/io/full_pipes.h"
#include "events/wall/capability_time.h"
#include "events/wall/thread_watcher.h"
#include "names/wait_reason.h"
#include "process/procfs.h"
#include "profile/wait_frames.h"

#define MAX_CREDITED_THREADS 200000
#define COUNTS_INTERVAL (500 * MILLISECOND)

typedef struct {
    ThreadWatcher *watcher;
    GHashTable *capabilities; // CapabilityTime by address
    GHashTable *credited;     // by thread: up to when it has been given time
    uint64_t start;
    ThreadListing *latest;
    bool is_collecting;    // so `latest` could not be renewed
    uint64_t collects_for; // the thread that has called performGC since, if any
    uint64_t thread_time;
    uint64_t next_counts;
} WatchedProcess;

typedef struct {
    Event event;
    Emitter *emitter;
    uint32_t index;
    uint64_t period;
    CaptureOptions capture;
    Capturer *capturer;
    GHashTable *processes; // by TrackedProcess
    GArray *stack;         // of the sample being sent
    PeerOracle oracle;
} WallEvent;

static void watched_destroy(void *pointer) {
    WatchedProcess *watched = pointer;
    g_clear_pointer(&watched->watcher, thread_watcher_destroy);
    g_hash_table_unref(watched->capabilities);
    g_hash_table_unref(watched->credited);
    thread_listing_unref(watched->latest);
    g_free(watched);
}

// NULL if there are more than a runtime can have.
static CapabilityTime *time_of(const WatchedProcess *watched, uint64_t capability) {
    CapabilityTime *own = g_hash_table_lookup(watched->capabilities, as_key(capability));
    if (!own && g_hash_table_size(watched->capabilities) < MAX_CAPABILITIES)
        g_hash_table_insert(watched->capabilities, as_key(capability),
                            own = g_new0(CapabilityTime, 1));
    return own;
}

// The threaded runtime parks delays and I/O on MVars, which are no locks.
static LockTag tag_of(const ParkedThread *parked, ThreadState state) {
    return state == parked->thread.state ? parked->tag : parked->held;
}

// `first` may be NULL.
static Sample with_reason(WallEvent *self, Sample sample, const Location *first,
                          const char *reason) {
    const Location *last = symbolizer_pseudo_location(self->emitter->builder.symbolizer, reason);
    g_array_set_size(self->stack, 0);
    g_array_append_vals(self->stack, sample.stack, (guint)sample.depth);
    g_array_append_vals(self->stack, &first, first ? 1 : 0);
    g_array_append_val(self->stack, last);
    sample.stack = (const Location *const *)self->stack->data;
    sample.prefix = (StackPrefix){0};
    sample.depth = self->stack->len;
    sample.activity = ACTIVITY_WAITING;
    return sample;
}

// A thread that stands for others gets no more than the time that has passed for itself.
static uint64_t own_part(WatchedProcess *watched, uint64_t thread, uint64_t time, uint64_t weight) {
    if (g_hash_table_size(watched->credited) > MAX_CREDITED_THREADS) {
        g_hash_table_remove_all(watched->credited);
    }
    uint64_t until = MAX(GPOINTER_TO_SIZE(g_hash_table_lookup(watched->credited, as_key(thread))),
                         watched->start);
    uint64_t own = MIN(weight, time - MIN(until, time));
    g_hash_table_insert(watched->credited, as_key(thread), as_key(until + own));
    return own;
}

static bool includes(const GArray *numbers, uint64_t wanted) {
    FOR_EACH_ELEMENT (const uint64_t, number, numbers) {
        if (*number == wanted)
            return true;
    }
    return false;
}

// The collector's samples have the time of such a thread.
static bool is_held_up(const WatchedProcess *watched, const TimedListing *timed, uint64_t thread) {
    return timed->held_up && (includes(timed->held_up, thread) || thread == watched->collects_for);
}

static void send_parked(WallEvent *self, const TrackedProcess *tracked, WatchedProcess *watched,
                        const ParkedThread *parked, const TimedListing *timed) {
    uint64_t elapsed = parked->is_settled ? timed->settled_elapsed : timed->elapsed;
    uint64_t weight = (uint64_t)((double)elapsed * parked->multiplier);
    if (is_held_up(watched, timed, parked->thread.id))
        weight -= MIN(weight, timed->elapsed);
    if (weight == 0)
        return;
    Symbolizer *symbolizer = self->emitter->builder.symbolizer;
    Sample sample = emitter_build(self->emitter, tracked, parked->snapshot, tracked->map);
    ThreadState state = parked->is_overdue ? THREAD_RUNNABLE
                        : parked->descriptor
                            ? THREAD_IO
                            : wait_reason_refine(symbolizer, tracked->map, parked->thread.state,
                                                 parked->waiting_code, &sample);
    sample =
        with_reason(self, sample,
                    wait_reason_transaction(symbolizer, tracked->map, state, parked->waiting_code),
                    wait_reason_frame(state));
    const Location *peer = emitter_peer_location(self->emitter, &parked->peer);
    sample.stack =
        (const Location *const *)g_array_append_vals(self->stack, &peer, peer ? 1 : 0)->data;
    sample.depth = self->stack->len;
    sample.waits_for = lock_tag_pack(tag_of(parked, state));
    uint64_t own = own_part(watched, sample.haskell_thread, timed->time, weight);
    if (own > 0)
        emitter_send(self->emitter, self->index, &sample, timed->time, own);
    sample.haskell_thread = 0;
    sample.label = NULL;
    if (weight > own)
        emitter_send(self->emitter, self->index, &sample, timed->time, weight - own);
}

// It waits for a page, or the process is stopped. It has not run for long, so its saved stack is
// still the one that the listing would have seen.
static void send_stalled(WallEvent *self, const TrackedProcess *tracked, WatchedProcess *watched,
                         const CapabilityThread *running, const TimedListing *timed) {
    Memory memory = tracked_memory(tracked);
    g_autofree Snapshot *snapshot = thread_snapshot(self->capturer, &memory, &running->thread);
    if (snapshot)
        send_parked(self, tracked, watched,
                    &(ParkedThread){snapshot, running->thread, 1, .tag = running->tag}, timed);
}

static void send_thread_counts(const WallEvent *self, const TrackedProcess *tracked,
                               const WatchedProcess *watched, const TimedListing *timed) {
    g_auto(MetricSet) counts =
        metric_set_make(TOPIC_THREADS, &tracked->sampled, emitter_time(self->emitter, timed->time));
    metric_set_add(&counts, "unfinished", timed->listing->unfinished_count, NULL);
    metric_set_add(&counts, "blocked", timed->listing->blocked_count, NULL);
    metric_set_add(&counts, "finished", timed->listing->finished.old, NULL);
    metric_set_add(&counts, "major_collections", timed->listing->major_collections, NULL);
    metric_set_add(&counts, METRIC_THREAD_TIME, watched->thread_time, NULL);
    emitter_send_metrics(self->emitter, &counts);
}

static void account_for(WallEvent *self, const TrackedProcess *tracked, WatchedProcess *watched,
                        const TimedListing *timed) {
    const ThreadListing *listing = timed->listing;
    for (guint i = 0; i < listing->running->len; i++) {
        const CapabilityThread *running = &g_array_index(listing->running, CapabilityThread, i);
        CapabilityTime *own = time_of(watched, running->thread.capability);
        if (own && capability_time_list(own, timed->time, timed->elapsed,
                                        g_array_index(timed->delays, uint64_t, i), self->period))
            send_stalled(self, tracked, watched, running, timed);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, watched->capabilities);
    for (CapabilityTime *own; g_hash_table_iter_next(&iterator, NULL, (void **)&own);)
        capability_time_throttle(own, timed->throttled, self->period);
    FOR_EACH_ELEMENT (const ParkedThread, parked, listing->parked)
        send_parked(self, tracked, watched, parked, timed);
    watched->thread_time += listing->unfinished_count * timed->settled_elapsed;
    if (timed->settled_elapsed > 0 && (timed->time >= watched->next_counts || timed->is_last)) {
        send_thread_counts(self, tracked, watched, timed);
        watched->next_counts = timed->time + COUNTS_INTERVAL;
    }
}

static void catch_up(WallEvent *self, const TrackedProcess *tracked, WatchedProcess *watched,
                     uint64_t time) {
    for (TimedListing *timed;
         watched->watcher && (timed = thread_watcher_take(watched->watcher, time));
         timed_listing_destroy(timed)) {
        account_for(self, tracked, watched, timed);
        thread_listing_unref(watched->latest);
        watched->latest = thread_listing_ref(timed->listing);
        watched->is_collecting = timed->held_up;
        watched->collects_for = timed->held_up ? watched->collects_for : 0;
    }
}

static bool is_in_transaction(const SiteStack *stack) {
    for (size_t i = 0; i < stack->depth; i++) {
        if (stack->sites[i]->shape.type == TYPE_ATOMICALLY_FRAME)
            return true;
    }
    return false;
}

// The thread may have left its transaction since the listing, which its stack shows.
static uint64_t tag_of_running(const WallEvent *self, const WatchedProcess *watched,
                               const Sample *sample) {
    const CapabilityThread *running =
        thread_listing_running(watched->latest, sample->haskell_thread);
    LockTag tag = running ? running->tag : (LockTag){0};
    bool was_in_transaction =
        tag.role == LOCK_ROLE_IN_TRANSACTION || tag.role == LOCK_ROLE_IN_DOOMED_TRANSACTION;
    return was_in_transaction && sample->status == STACK_WHOLE &&
                   !is_in_transaction(&self->emitter->builder.sites)
               ? 0
               : lock_tag_pack(tag);
}

// Some runtimes spin until a collection can start, but the listing has given the capability's next
// thread that time already.
static bool is_stalled(const WatchedProcess *watched, const Snapshot *snapshot) {
    return watched->latest && !watched->is_collecting &&
           includes(watched->latest->stalled, snapshot->capability);
}

// A sample of the scheduler is for the thread that comes or goes. One of the collector is for each
// that it holds up, and accounts for the silence of the capabilities that sit it out. A thread in a
// safe call has its time from listings, unless the call is of performGC and keeps them from being
// made.
static uint64_t threads_served(WatchedProcess *watched, const Snapshot *snapshot,
                               const Sample *sample) {
    bool has_thread = snapshot->thread_count > 0;
    if (has_thread && snapshot->threads[0].is_running)
        return 1;
    if (sample->activity != ACTIVITY_GC)
        return !has_thread && !is_stalled(watched, snapshot);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, watched->capabilities);
    for (CapabilityTime *own; g_hash_table_iter_next(&iterator, NULL, (void **)&own);)
        own->silence = 0;
    uint64_t held_up = SNAPSHOT_GET(snapshot, HeldUp).threads;
    held_up -= held_up > 0 && is_stalled(watched, snapshot);
    if (!has_thread)
        return held_up;
    watched->collects_for = snapshot->threads[0].id;
    return held_up + (watched->is_collecting ||
                      thread_listing_running(watched->latest, watched->collects_for));
}

static void send_without_cpu(WallEvent *self, Sample sample, const char *reason, uint64_t time,
                             uint64_t weight) {
    if (weight == 0)
        return;
    sample = with_reason(self, sample, NULL, reason);
    emitter_send(self->emitter, self->index, &sample, time, weight);
}

static WatchedProcess *watch(WallEvent *self, TrackedProcess *tracked) {
    WatchedProcess *watched = g_hash_table_lookup(self->processes, tracked);
    if (!watched) {
        watched = g_new(WatchedProcess, 1);
        *watched = (WatchedProcess){NULL, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                    g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(self->processes, tracked, watched);
    }
    return watched;
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    WallEvent *self = (WallEvent *)event;
    const Snapshot *snapshot = capture->snapshot;
    if (!tracked->sampled.runtime || !snapshot->capability)
        return;
    WatchedProcess *watched = watch(self, tracked);
    catch_up(self, tracked, watched, snapshot->time);
    CapabilityTime *own = time_of(watched, snapshot->capability);
    if (!own)
        return;
    Sample sample = emitter_build(self->emitter, tracked, snapshot, capture->map);
    uint64_t threads = threads_served(watched, snapshot, &sample);
    if (threads == 0)
        return;
    SampledTime time = capability_time_sample(own, snapshot->weight);
    sample.waits_for = tag_of_running(self, watched, &sample);
    emitter_send(self->emitter, self->index, &sample, snapshot->time, threads * snapshot->weight);
    send_without_cpu(self, sample, wait_reason_frame(THREAD_RUNNABLE), snapshot->time,
                     time.runnable);
    send_without_cpu(self, sample, FRAME_THROTTLED, snapshot->time, time.throttled);
}

// A child that C code has forked has a copy of all its parent's threads, but none of them will run.
// One of forkProcess starts the threaded runtime's OS threads anew.
static bool is_mere_copy(const TrackedProcess *tracked) {
    if (!tracked->process->is_fork || !tracked->runtime_file.layout.is_threaded)
        return false;
    auto_fd directory = procfs_open_main_thread(tracked->process->pid);
    g_autoptr(GArray) threads = procfs_list_threads(directory);
    return threads->len < 2;
}

static void poll(Event *event, TrackedProcess *tracked) {
    WallEvent *self = (WallEvent *)event;
    const Runtime *runtime = tracked_runtime(tracked);
    WatchedProcess *watched = watch(self, tracked);
    if (watched->watcher && runtime) {
        thread_watcher_update(watched->watcher, runtime);
    } else if (runtime && !is_mere_copy(tracked)) {
        // A program that has just started had fewer threads a moment ago, or none.
        watched->start = emitter_sees_start(self->emitter, tracked)
                             ? MAX(tracked->process->started, clock_now() - self->period)
                             : self->emitter->enable_time;
        watched->watcher = thread_watcher_create(tracked->process->pid, runtime, watched->start,
                                                 self->period, self->capture, self->oracle);
    }
    catch_up(self, tracked, watched, self->emitter->delivered_until);
    full_pipes_poll(tracked, self->emitter);
}

static void forget(Event *event, TrackedProcess *tracked) {
    WallEvent *self = (WallEvent *)event;
    WatchedProcess *watched = watch(self, tracked);
    uint64_t end = self->emitter->stop_time ? self->emitter->stop_time : clock_now();
    if (watched->watcher)
        thread_watcher_stop(watched->watcher, tracked->exit_time ? MIN(tracked->exit_time, end)
                                              : tracked_runtime(tracked) ? end
                                                                         : 0);
    catch_up(self, tracked, watched, end);
    g_hash_table_remove(self->processes, tracked);
}

static void destroy(Event *event) {
    WallEvent *self = (WallEvent *)event;
    capturer_destroy(self->capturer);
    g_hash_table_unref(self->processes);
    g_array_unref(self->stack);
    g_free(self);
}

static Event *create(const EventSetup *setup, GError **error) {
    uint64_t period = sampling_period(setup->request->frequency);
    CaptureOptions capture = setup->sampling->capture;
    WallEvent *self = g_new(WallEvent, 1);
    *self = (WallEvent){{take, NULL, poll, forget, NULL, destroy, period},
                        setup->emitter,
                        setup->index,
                        period,
                        capture,
                        capturer_create(capture),
                        g_hash_table_new_full(NULL, NULL, NULL, watched_destroy),
                        g_array_new(false, false, sizeof(Location *))};
    if (sampler_uses_bpf(setup->sampler))
        self->oracle =
            (PeerOracle){bpf_peer_of, bpf_sampler_program(sampler_backend(setup->sampler))};
    return &self->event;
}

DEFINE_EVENT(wall, "wall", UNIT_NANOSECONDS, TRIGGER_TIMER, create, .needs_chosen_programs = true,
             .counts_held_up = true, .names_peers = true)
