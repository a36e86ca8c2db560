// Each look at a program's Haskell threads gives them the time since the last. A waiting thread's
// stack comes with the look. A running thread's cannot, so its time is put by for the next CPU
// sample of its capability, which also tells whether it went to the thread or to the collector.
#include "collector/meter.h"

#include "base/clock.h"
#include "collector/waiting.h"
#include "sampler/thread_watcher.h"

// A running thread with no CPU sample for so many periods is blocked in an unsafe call.
#define PERIODS_BEFORE_OFF_CPU 25
#define PERIODS_BEFORE_OVERDUE 3
// By then a CPU sample has come through the sampler's queue.
#define DELIVERY_TIME (60 * MILLISECOND)

typedef struct {
    ThreadWatcher *watcher;
    GHashTable *put_by; // running time by capability
} Ledger;

typedef struct {
    Meter meter;
    Outlet *outlet;
    uint64_t period;
    size_t max_stack;
    Capturer *capturer;
    GHashTable *ledgers; // by Subject
} WallMeter;

static void ledger_destroy(void *pointer) {
    Ledger *ledger = pointer;
    thread_watcher_destroy(ledger->watcher);
    g_hash_table_unref(ledger->put_by);
    g_free(ledger);
}

static uint64_t time_put_by(const Ledger *ledger, uint64_t capability) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(ledger->put_by, as_key(capability)));
}

static void send_parked(WallMeter *self, const Subject *subject, const ParkedThread *parked,
                        const Look *look) {
    Sample sample = outlet_build(self->outlet, subject, parked->snapshot, subject->map);
    ThreadState state = waiting_refine(self->outlet->builder.catalog, subject->map,
                                       parked->thread.state, parked->handler, &sample);
    sample_builder_add_leaf(&self->outlet->builder, &sample, waiting_marker(state));
    sample.activity = ACTIVITY_WAITING;
    outlet_send(self->outlet, &sample, look->time,
                (uint64_t)((double)look->elapsed * parked->multiplier));
}

// It has not run for long, so its saved stack is still the one that the look would have seen.
static void send_stalled(WallMeter *self, const Subject *subject, const HaskellThread *thread,
                         const Look *look) {
    Memory memory = subject_memory(subject);
    g_autofree Snapshot *snapshot = thread_snapshot(self->capturer, &memory, thread);
    if (snapshot)
        send_parked(self, subject, &(ParkedThread){snapshot, *thread, 1}, look);
}

static void account_for(WallMeter *self, const Subject *subject, Ledger *ledger, const Look *look) {
    for (guint i = 0; i < look->running->len; i++) {
        const HaskellThread *thread = &g_array_index(look->running, HaskellThread, i);
        uint64_t owed = time_put_by(ledger, thread->capability);
        if (owed > PERIODS_BEFORE_OFF_CPU * self->period + 2 * look->elapsed)
            send_stalled(self, subject, thread, look);
        else if (owed > 0 || g_hash_table_size(ledger->put_by) < MAX_CAPABILITIES)
            g_hash_table_insert(ledger->put_by, as_key(thread->capability),
                                as_key(owed + look->elapsed));
    }
    for (guint i = 0; i < look->parked->len; i++)
        send_parked(self, subject, &g_array_index(look->parked, ParkedThread, i), look);
}

static void catch_up(WallMeter *self, const Subject *subject, Ledger *ledger, uint64_t time) {
    for (Look *look; (look = thread_watcher_take(ledger->watcher, time)); look_destroy(look))
        account_for(self, subject, ledger, look);
}

// Time is owed in lumps, so one CPU sample takes only its share.
static uint64_t withdraw(const WallMeter *self, Ledger *ledger, uint64_t capability) {
    uint64_t owed = time_put_by(ledger, capability);
    uint64_t share = MAX(MIN(owed, self->period), owed / 2);
    if (share == owed)
        g_hash_table_remove(ledger->put_by, as_key(capability));
    else
        g_hash_table_insert(ledger->put_by, as_key(capability), as_key(owed - share));
    return share;
}

// Capabilities that sit out a collection give no samples of it.
static uint64_t withdraw_overdue(const WallMeter *self, Ledger *ledger) {
    uint64_t total = 0;
    g_autoptr(GList) capabilities = g_hash_table_get_keys(ledger->put_by);
    for (const GList *at = capabilities; at; at = at->next) {
        if (time_put_by(ledger, GPOINTER_TO_SIZE(at->data)) > PERIODS_BEFORE_OVERDUE * self->period)
            total += withdraw(self, ledger, GPOINTER_TO_SIZE(at->data));
    }
    return total;
}

static void take(Meter *meter, Subject *subject, Capture *owned) {
    WallMeter *self = (WallMeter *)meter;
    g_autoptr(Capture) capture = owned;
    const Snapshot *snapshot = capture->snapshot;
    Ledger *ledger = g_hash_table_lookup(self->ledgers, subject);
    bool is_in_safe_call = snapshot->thread_count > 0 && !snapshot->threads[0].is_running;
    if (!ledger || !snapshot->capability || is_in_safe_call)
        return;
    catch_up(self, subject, ledger, snapshot->time);
    if (g_hash_table_size(ledger->put_by) == 0)
        return;
    Sample sample = outlet_build(self->outlet, subject, snapshot, capture->map);
    uint64_t weight = withdraw(self, ledger, snapshot->capability);
    if (sample.activity == ACTIVITY_GC)
        weight += withdraw_overdue(self, ledger);
    if (weight > 0)
        outlet_send(self->outlet, &sample, snapshot->time, weight);
}

static void poll(Meter *meter, Subject *subject) {
    WallMeter *self = (WallMeter *)meter;
    const Heap *heap = subject_heap(subject);
    Ledger *ledger = g_hash_table_lookup(self->ledgers, subject);
    if (ledger && heap) {
        thread_watcher_update(ledger->watcher, heap);
    } else if (heap) {
        ledger = g_new(Ledger, 1);
        *ledger = (Ledger){
            thread_watcher_create(subject->process->pid, heap, self->period, self->max_stack),
            g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(self->ledgers, subject, ledger);
    }
    if (ledger)
        catch_up(self, subject, ledger, clock_now() - DELIVERY_TIME);
}

static void forget(Meter *meter, Subject *subject) {
    WallMeter *self = (WallMeter *)meter;
    Ledger *ledger = g_hash_table_lookup(self->ledgers, subject);
    if (ledger)
        catch_up(self, subject, ledger, clock_now());
    g_hash_table_remove(self->ledgers, subject);
}

static void destroy(Meter *meter) {
    WallMeter *self = (WallMeter *)meter;
    capturer_destroy(self->capturer);
    g_hash_table_unref(self->ledgers);
    g_free(self);
}

Meter *wall_meter_create(Outlet *outlet, const SamplerOptions *options) {
    WallMeter *self = g_new(WallMeter, 1);
    *self = (WallMeter){{take, poll, forget, destroy},
                        outlet,
                        sampling_period(options->frequency),
                        options->max_stack,
                        capturer_create(options->max_stack),
                        g_hash_table_new_full(NULL, NULL, NULL, ledger_destroy)};
    return &self->meter;
}
