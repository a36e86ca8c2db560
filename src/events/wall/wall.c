// Each look at a program's Haskell threads gives them the time since the last. A waiting thread's
// stack comes with the look. A running thread's cannot, so its time is put by for the next CPU
// sample of its capability, which also tells whether it went to the thread or to the collector.
#include "events/event.h"

#include "base/clock.h"
#include "events/wait_reason.h"
#include "events/wall/thread_watcher.h"

// A running thread with no CPU sample for so many periods is blocked in an unsafe call.
#define PERIODS_BEFORE_OFF_CPU 25
#define PERIODS_BEFORE_OVERDUE 3
// By then a CPU sample has come through the sampler's queue.
#define DELIVERY_TIME (60 * MILLISECOND)

typedef struct {
    ThreadWatcher *watcher;
    GHashTable *put_by; // running time by capability
} WatchedProcess;

typedef struct {
    Event event;
    Emitter *emitter;
    uint32_t index;
    uint64_t period;
    size_t max_stack;
    Capturer *capturer;
    GHashTable *processes; // by TrackedProcess
} WallEvent;

static void watched_destroy(void *pointer) {
    WatchedProcess *watched = pointer;
    thread_watcher_destroy(watched->watcher);
    g_hash_table_unref(watched->put_by);
    g_free(watched);
}

static uint64_t time_put_by(const WatchedProcess *watched, uint64_t capability) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(watched->put_by, as_key(capability)));
}

static void send_parked(WallEvent *self, const TrackedProcess *tracked, const ParkedThread *parked,
                        const ThreadListing *listing) {
    Sample sample = emitter_build(self->emitter, tracked, parked->snapshot, tracked->map);
    ThreadState state = wait_reason_refine(self->emitter->builder.symbolizer, tracked->map,
                                           parked->thread.state, parked->handler, &sample);
    sample_builder_add_leaf(&self->emitter->builder, &sample, wait_reason_frame(state));
    sample.activity = ACTIVITY_WAITING;
    emitter_send(self->emitter, self->index, &sample, listing->time,
                 (uint64_t)((double)listing->elapsed * parked->multiplier));
}

// It has not run for long, so its saved stack is still the one that the look would have seen.
static void send_stalled(WallEvent *self, const TrackedProcess *tracked,
                         const HaskellThread *thread, const ThreadListing *listing) {
    Memory memory = tracked_memory(tracked);
    g_autofree Snapshot *snapshot = thread_snapshot(self->capturer, &memory, thread);
    if (snapshot)
        send_parked(self, tracked, &(ParkedThread){snapshot, *thread, 1}, listing);
}

static void account_for(WallEvent *self, const TrackedProcess *tracked, WatchedProcess *watched,
                        const ThreadListing *listing) {
    for (guint i = 0; i < listing->running->len; i++) {
        const HaskellThread *thread = &g_array_index(listing->running, HaskellThread, i);
        uint64_t owed = time_put_by(watched, thread->capability);
        if (owed > PERIODS_BEFORE_OFF_CPU * self->period + 2 * listing->elapsed)
            send_stalled(self, tracked, thread, listing);
        else if (owed > 0 || g_hash_table_size(watched->put_by) < MAX_CAPABILITIES)
            g_hash_table_insert(watched->put_by, as_key(thread->capability),
                                as_key(owed + listing->elapsed));
    }
    for (guint i = 0; i < listing->parked->len; i++)
        send_parked(self, tracked, &g_array_index(listing->parked, ParkedThread, i), listing);
}

static void catch_up(WallEvent *self, const TrackedProcess *tracked, WatchedProcess *watched,
                     uint64_t time) {
    for (ThreadListing *listing; (listing = thread_watcher_take(watched->watcher, time));
         thread_listing_destroy(listing))
        account_for(self, tracked, watched, listing);
}

// Time is owed in lumps, so one CPU sample takes only its share.
static uint64_t withdraw(const WallEvent *self, WatchedProcess *watched, uint64_t capability) {
    uint64_t owed = time_put_by(watched, capability);
    uint64_t share = MAX(MIN(owed, self->period), owed / 2);
    if (share == owed)
        g_hash_table_remove(watched->put_by, as_key(capability));
    else
        g_hash_table_insert(watched->put_by, as_key(capability), as_key(owed - share));
    return share;
}

// Capabilities that sit out a collection give no samples of it.
static uint64_t withdraw_overdue(const WallEvent *self, WatchedProcess *watched) {
    uint64_t total = 0;
    g_autoptr(GList) capabilities = g_hash_table_get_keys(watched->put_by);
    for (const GList *at = capabilities; at; at = at->next) {
        if (time_put_by(watched, GPOINTER_TO_SIZE(at->data)) >
            PERIODS_BEFORE_OVERDUE * self->period)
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
    if (g_hash_table_size(watched->put_by) == 0)
        return;
    Sample sample = emitter_build(self->emitter, tracked, snapshot, capture->map);
    uint64_t weight = withdraw(self, watched, snapshot->capability);
    if (sample.activity == ACTIVITY_GC)
        weight += withdraw_overdue(self, watched);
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
        catch_up(self, tracked, watched, clock_now());
    g_hash_table_remove(self->processes, tracked);
}

static void destroy(Event *event) {
    WallEvent *self = (WallEvent *)event;
    capturer_destroy(self->capturer);
    g_hash_table_unref(self->processes);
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
                        g_hash_table_new_full(NULL, NULL, NULL, watched_destroy)};
    return &self->event;
}

DEFINE_EVENT(wall, "wall", UNIT_NANOSECONDS, TRIGGER_TIMER, create, .needs_chosen_programs = true)
