// Each listing of a program's Haskell threads gives them the time since the last. A waiting
// thread's stack comes with the listing. A running thread's cannot, so its time is owed to the next
// CPU sample of its capability, which also tells whether it went to the thread or to the collector.
#include "events/event.h"

#include "base/clock.h"
#include "events/wait_reason.h"
#include "events/wall/thread_watcher.h"

// A running thread with no CPU sample for so many periods is off the CPU, though its C stack could
// not be read: it waits for a page or for a CPU, or the process is stopped.
#define PERIODS_BEFORE_OFF_CPU 25
#define PERIODS_BEFORE_OVERDUE 3
// By then a CPU sample has come through the sampler's queue.
#define DELIVERY_TIME (60 * MILLISECOND)
#define COUNTS_INTERVAL (500 * MILLISECOND)

typedef struct {
    ThreadWatcher *watcher;
    GHashTable *owed; // running time by capability
    ThreadListing *latest;
    uint64_t next_counts;
} WatchedProcess;

typedef struct {
    Event event;
    Emitter *emitter;
    uint32_t index;
    uint64_t period;
    size_t max_stack;
    Capturer *capturer;
    GHashTable *processes; // by TrackedProcess
    GArray *stack;         // of the sample being sent
} WallEvent;

static void watched_destroy(void *pointer) {
    WatchedProcess *watched = pointer;
    thread_watcher_destroy(watched->watcher);
    g_hash_table_unref(watched->owed);
    thread_listing_unref(watched->latest);
    g_free(watched);
}

static uint64_t time_owed(const WatchedProcess *watched, uint64_t capability) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(watched->owed, as_key(capability)));
}

// The threaded runtime parks delays and I/O on MVars, which are no locks.
static LockTag tag_of(const ParkedThread *parked, ThreadState state) {
    return state == parked->thread.state ? parked->tag : parked->held;
}

static void send_parked(WallEvent *self, const TrackedProcess *tracked, const ParkedThread *parked,
                        const TimedListing *timed) {
    Symbolizer *symbolizer = self->emitter->builder.symbolizer;
    Sample sample = emitter_build(self->emitter, tracked, parked->snapshot, tracked->map);
    ThreadState state = wait_reason_refine(symbolizer, tracked->map, parked->thread.state,
                                           parked->waiting_code, &sample);
    const Location *transaction =
        wait_reason_transaction(symbolizer, tracked->map, state, parked->waiting_code);
    const Location *reason = symbolizer_pseudo_location(symbolizer, wait_reason_frame(state));
    g_array_set_size(self->stack, 0);
    g_array_append_vals(self->stack, sample.stack, (guint)sample.depth);
    g_array_append_vals(self->stack, &transaction, transaction ? 1 : 0);
    g_array_append_val(self->stack, reason);
    sample.stack = (const Location *const *)self->stack->data;
    sample.prefix = (StackPrefix){0};
    sample.depth = self->stack->len;
    sample.activity = ACTIVITY_WAITING;
    sample.waits_for = lock_tag_pack(tag_of(parked, state));
    emitter_send(self->emitter, self->index, &sample, timed->time,
                 (uint64_t)((double)timed->elapsed * parked->multiplier));
}

// It has not run for long, so its saved stack is still the one that the listing would have seen.
static void send_stalled(WallEvent *self, const TrackedProcess *tracked,
                         const RunningThread *running, const TimedListing *timed) {
    Memory memory = tracked_memory(tracked);
    g_autofree Snapshot *snapshot = thread_snapshot(self->capturer, &memory, &running->thread);
    if (snapshot)
        send_parked(self, tracked,
                    &(ParkedThread){snapshot, running->thread, 1, .tag = running->tag}, timed);
}

static void send_thread_counts(const WallEvent *self, const TrackedProcess *tracked,
                               const TimedListing *timed) {
    g_auto(MetricSet) counts =
        metric_set_make("threads", &tracked->sampled, emitter_time(self->emitter, timed->time));
    metric_set_add(&counts, "unfinished", timed->listing->unfinished_count, NULL);
    metric_set_add(&counts, "blocked", timed->listing->blocked_count, NULL);
    metric_set_add(&counts, "finished", timed->listing->finished.old, NULL);
    metric_set_add(&counts, "major_collections", timed->listing->major_collections, NULL);
    emitter_send_metrics(self->emitter, &counts);
}

static void account_for(WallEvent *self, const TrackedProcess *tracked, WatchedProcess *watched,
                        const TimedListing *timed) {
    const ThreadListing *listing = timed->listing;
    for (guint i = 0; i < listing->running->len; i++) {
        const RunningThread *running = &g_array_index(listing->running, RunningThread, i);
        uint64_t owed = time_owed(watched, running->thread.capability);
        if (owed > PERIODS_BEFORE_OFF_CPU * self->period + 2 * timed->elapsed)
            send_stalled(self, tracked, running, timed);
        else if (owed > 0 || g_hash_table_size(watched->owed) < MAX_CAPABILITIES)
            g_hash_table_insert(watched->owed, as_key(running->thread.capability),
                                as_key(owed + timed->elapsed));
    }
    for (guint i = 0; i < listing->parked->len; i++)
        send_parked(self, tracked, &g_array_index(listing->parked, ParkedThread, i), timed);
    if (timed->time >= watched->next_counts) {
        send_thread_counts(self, tracked, timed);
        watched->next_counts = timed->time + COUNTS_INTERVAL;
    }
}

static void catch_up(WallEvent *self, const TrackedProcess *tracked, WatchedProcess *watched,
                     uint64_t time) {
    for (TimedListing *timed; (timed = thread_watcher_take(watched->watcher, time));
         timed_listing_destroy(timed)) {
        account_for(self, tracked, watched, timed);
        thread_listing_unref(watched->latest);
        watched->latest = thread_listing_ref(timed->listing);
    }
}

// What the latest listing found of a thread, if it was running then too.
static uint64_t tag_of_running(const WatchedProcess *watched, uint64_t thread) {
    const GArray *running = watched->latest->running;
    for (guint i = 0; i < running->len; i++) {
        if (g_array_index(running, RunningThread, i).thread.id == thread)
            return lock_tag_pack(g_array_index(running, RunningThread, i).tag);
    }
    return 0;
}

// Time is owed in lumps, so one CPU sample takes only its share.
static uint64_t withdraw(const WallEvent *self, WatchedProcess *watched, uint64_t capability) {
    uint64_t owed = time_owed(watched, capability);
    uint64_t share = MAX(MIN(owed, self->period), owed / 2);
    if (share == owed)
        g_hash_table_remove(watched->owed, as_key(capability));
    else
        g_hash_table_insert(watched->owed, as_key(capability), as_key(owed - share));
    return share;
}

// Capabilities that sit out a collection give no samples of it.
static uint64_t withdraw_overdue(const WallEvent *self, WatchedProcess *watched) {
    uint64_t total = 0;
    g_autoptr(GList) capabilities = g_hash_table_get_keys(watched->owed);
    for (const GList *at = capabilities; at; at = at->next) {
        if (time_owed(watched, GPOINTER_TO_SIZE(at->data)) > PERIODS_BEFORE_OVERDUE * self->period)
            total += withdraw(self, watched, GPOINTER_TO_SIZE(at->data));
    }
    return total;
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    WallEvent *self = (WallEvent *)event;
    const Snapshot *snapshot = capture->snapshot;
    WatchedProcess *watched = g_hash_table_lookup(self->processes, tracked);
    bool is_in_safe_call = snapshot->thread_count > 0 && !snapshot->threads[0].is_running;
    if (!watched || !snapshot->capability || is_in_safe_call)
        return;
    catch_up(self, tracked, watched, snapshot->time);
    if (g_hash_table_size(watched->owed) == 0)
        return;
    Sample sample = emitter_build(self->emitter, tracked, snapshot, capture->map);
    uint64_t weight = withdraw(self, watched, snapshot->capability);
    if (sample.activity == ACTIVITY_GC)
        weight += withdraw_overdue(self, watched);
    sample.waits_for = tag_of_running(watched, sample.haskell_thread);
    if (weight > 0)
        emitter_send(self->emitter, self->index, &sample, snapshot->time, weight);
}

static void poll(Event *event, TrackedProcess *tracked) {
    WallEvent *self = (WallEvent *)event;
    const Runtime *runtime = tracked_runtime(tracked);
    WatchedProcess *watched = g_hash_table_lookup(self->processes, tracked);
    if (watched && runtime) {
        thread_watcher_update(watched->watcher, runtime);
    } else if (runtime) {
        watched = g_new(WatchedProcess, 1);
        *watched = (WatchedProcess){
            thread_watcher_create(tracked->process->pid, runtime, self->period, self->max_stack),
            g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(self->processes, tracked, watched);
    }
    if (watched)
        catch_up(self, tracked, watched, clock_now() - DELIVERY_TIME);
}

static void forget(Event *event, TrackedProcess *tracked) {
    WallEvent *self = (WallEvent *)event;
    WatchedProcess *watched = g_hash_table_lookup(self->processes, tracked);
    if (watched)
        catch_up(self, tracked, watched,
                 self->emitter->stop_time ? self->emitter->stop_time : clock_now());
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
    size_t max_stack = setup->sampling->max_stack;
    WallEvent *self = g_new(WallEvent, 1);
    *self = (WallEvent){{take, NULL, poll, forget, NULL, destroy, period},
                        setup->emitter,
                        setup->index,
                        period,
                        max_stack,
                        capturer_create(max_stack),
                        g_hash_table_new_full(NULL, NULL, NULL, watched_destroy),
                        g_array_new(false, false, sizeof(Location *))};
    return &self->event;
}

DEFINE_EVENT(wall, "wall", UNIT_NANOSECONDS, TRIGGER_TIMER, create, .needs_chosen_programs = true)
