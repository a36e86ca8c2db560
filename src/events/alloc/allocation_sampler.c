// Hardware watchpoints catch words as they are allocated (allocation_watcher.c). This holds their
// hits for a short epoch, and then has the bytes that the runtime itself has counted shared out
// among them (epoch.c).
#include "events/alloc/allocation_sampler.h"

#include "arch/abi.h"
#include "base/clock.h"
#include "base/log.h"
#include "capture/bpf_sampler.h"
#include "events/alloc/allocation_counts.h"
#include "events/probe_event.h"
#include "events/runtime/facts.h"

#include <math.h>

#define EPOCH (500 * MILLISECOND)
// An epoch ends at a collection, unless there is none for this long.
#define LONGEST_EPOCH (5 * SECOND)
#define SHORTEST_EPOCH (100 * MILLISECOND)

typedef struct {
    AllocationWatcher *watcher; // NULL if it could not start
    GPtrArray *captures;
    GArray *readings; // of the runtime's counter; the first is where the epoch starts
    Remainder remainder;
    AllocationCounts counts;           // the latest
    double mix[ALLOCATION_KIND_COUNT]; // their growth of late
} Account;

typedef struct {
    ChargeListener *listen;
    void *context;
} Listener;

typedef struct {
    ProbeEvent probes;
    Emitter *emitter;
    Listener listeners[MAX_EVENTS];
    size_t listener_count;
    int program;
    uint64_t period;
    GHashTable *accounts; // by TrackedProcess
    SnapshotView view;
    size_t uncounted; // processes
} AllocationSampler;

static void account_destroy(void *pointer) {
    Account *account = pointer;
    allocation_watcher_destroy(account->watcher);
    g_ptr_array_unref(account->captures);
    g_array_unref(account->readings);
    g_free(account);
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    Account *account = g_hash_table_lookup(((AllocationSampler *)event)->accounts, tracked);
    if (account)
        g_ptr_array_add(account->captures, capture_ref(capture));
}

// The collector and thunk updates write to the nursery too. `last` is the count of allocation at
// the watch's last hit, which stays the same until the block is full.
static bool is_fresh_allocation(const Runtime *runtime, const SnapshotView *view,
                                const Watch *watch, uint64_t *last) {
    const Snapshot *snapshot = view->snapshot;
    Memory memory = snapshot_view_memory(view);
    uint64_t count =
        memory_field(&memory, runtime_allocation_counter(runtime, snapshot->capability), WORD) + 1;
    uint64_t hp = snapshot->registers[STG_HP];
    if (snapshot->thread_count == 0 || hp < watch->address || hp >= watch->group_end ||
        count == *last)
        return false;
    *last = count;
    return true;
}

// What the runtime has allocated, by the change that it made to a counter.
static double bytes_of_change(AllocationKind kind, uint64_t before, uint64_t after) {
    if (kind != ALLOCATED_LARGE)
        return after && after != before ? BLOCK_BYTES : 0;
    return after > before ? (double)((after - before) * WORD) : 0;
}

static void add_hit(Epoch *epoch, const Watch *watch, const Capture *capture, double bytes) {
    bytes *= watch->scale;
    if (capture && capture->snapshot->thread_count > 0 && bytes > 0)
        g_array_append_vals(epoch->hits,
                            (&(Charge){capture->snapshot->time, capture, NULL, watch->kind, bytes,
                                       bytes * MAX(watch->doubt, 1), watch->is_far}),
                            1);
}

static void find_hits(AllocationSampler *self, const Runtime *runtime, const Account *account,
                      const Watch *watch, Epoch *epoch) {
    uint64_t last = watch->first_value;
    // Where a hit comes before its write, what that wrote is only seen at the next.
    const Capture *writing = NULL;
    FOR_EACH (const Capture *, capture, account->captures) {
        const Snapshot *snapshot = capture->snapshot;
        if (snapshot->time < watch->start || snapshot->time > watch->end ||
            SNAPSHOT_GET(snapshot, WatchHit).address != watch->address)
            continue;
        snapshot_view_load(&self->view, snapshot);
        if (watch->kind == ALLOCATED_INLINE) {
            if (snapshot->weight && is_fresh_allocation(runtime, &self->view, watch, &last))
                add_hit(epoch, watch, capture, (double)(WORD * snapshot->weight));
            continue;
        }
        Memory memory = snapshot_view_memory(&self->view);
        uint64_t value = memory_field(&memory, watch->address, WORD);
        add_hit(epoch, watch, abi_of(NATIVE_ARCHITECTURE).watches_before_write ? writing : capture,
                bytes_of_change(watch->kind, last, value));
        last = value;
        writing = capture;
    }
    // The last write may still be to come when the watch ends, but a block has a known size.
    if (abi_of(NATIVE_ARCHITECTURE).watches_before_write)
        add_hit(epoch, watch, writing,
                watch->kind == ALLOCATED_LARGE
                    ? bytes_of_change(watch->kind, last, watch->last_value)
                    : BLOCK_BYTES);
}

static void send(AllocationSampler *self, const TrackedProcess *tracked, const Charge *charge) {
    for (size_t i = 0; i < self->listener_count; i++)
        self->listeners[i].listen(self->listeners[i].context, tracked, charge);
}

// For what a program has allocated before it could be watched.
static void send_unwatched(AllocationSampler *self, const TrackedProcess *tracked, uint64_t bytes) {
    if (emitter_sees_start(self->emitter, tracked))
        send(self, tracked,
             &(Charge){tracked->process->started, .pseudo_name = FRAME_NOT_SAMPLED,
                       .bytes = (double)bytes});
}

static const CounterReading *reading_at(const Account *account, size_t index) {
    return &g_array_index(account->readings, CounterReading, index);
}

// Ends the epoch at one of the readings.
static void settle(AllocationSampler *self, const TrackedProcess *tracked, Account *account,
                   guint reading, bool is_last) {
    CounterReading last = *reading_at(account, reading);
    g_autoptr(GArray) watches = g_array_new(false, false, sizeof(Watch));
    g_autoptr(GArray) hits = g_array_new(false, false, sizeof(Charge));
    bool is_latest = reading + 1 == account->readings->len;
    uint64_t needed_from = allocation_watcher_collect(
        account->watcher, is_last || is_latest ? UINT64_MAX : last.time, watches);
    Epoch epoch = {reading_at(account, 0), reading + 1, hits, is_last};
    FOR_EACH_ELEMENT (const Watch, watch, watches)
        find_hits(self, tracked->runtime, account, watch, &epoch);
    g_autoptr(GArray) charges = epoch_share_out(&epoch, self->period, &account->remainder);
    FOR_EACH_ELEMENT (const Charge, charge, charges)
        send(self, tracked, charge);
    g_array_remove_range(account->readings, 0, reading);

    guint stale = 0;
    while (stale < account->captures->len &&
           ((const Capture *)account->captures->pdata[stale])->snapshot->time < needed_from)
        stale++;
    g_ptr_array_remove_range(account->captures, 0, stale);
}

// The bytes of each kind are known only from one collection to another. So the stretches before the
// first and after the last of the readings up to `time` are epochs of their own.
static void settle_until(AllocationSampler *self, const TrackedProcess *tracked, Account *account,
                         uint64_t time, bool takes_all) {
    for (size_t count; (count = count_at_or_below(account->readings, time)) > 1;) {
        const CounterReading *first = reading_at(account, 0);
        guint end = 0;
        for (guint i = 1; i < count && (first->is_at_collection || !end); i++)
            end = reading_at(account, i)->is_at_collection ? i : end;
        uint64_t enough = !end && account->counts.time ? LONGEST_EPOCH : EPOCH;
        bool is_head = end && !first->is_at_collection;
        end = end ? end : (guint)count - 1;
        if (!takes_all && !is_head && reading_at(account, count - 1)->time - first->time < enough)
            return;
        settle(self, tracked, account, end, takes_all && end + 1 == count);
    }
}

static Account *open_account(AllocationSampler *self, TrackedProcess *tracked,
                             const Runtime *runtime) {
    g_autoptr(GError) error = NULL;
    // The program that it was before an exec may still hold the process's watchpoints.
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->accounts);
    for (void *other, *earlier; g_hash_table_iter_next(&iterator, &other, &earlier);) {
        AllocationWatcher *watcher = ((Account *)earlier)->watcher;
        if (watcher && ((TrackedProcess *)other)->process->pid == tracked->process->pid)
            allocation_watcher_stop(watcher);
    }
    runtime_facts_update(self->probes.setup->sampler, tracked);
    allocation_counts_start(self->probes.setup->sampler, tracked->process->pid);
    Account *account = g_new(Account, 1);
    *account = (Account){allocation_watcher_create(tracked->process->pid, runtime, self->program,
                                                   self->period, &error),
                         g_ptr_array_new_with_free_func((GDestroyNotify)capture_destroy),
                         g_array_new(false, false, sizeof(CounterReading))};
    // If not even the first process can be watched, the profile would be empty.
    if (error && g_hash_table_size(self->accounts) == 0 && !self->probes.event.failure)
        fail(&self->probes.event.failure, "cannot watch process %d allocate: %s",
             tracked->process->pid, error->message);
    else if (error)
        log_notice("cannot watch process %d allocate: %s", tracked->process->pid, error->message);
    g_hash_table_insert(self->accounts, tracked, account);
    return account;
}

static void add_reading(Account *account, CounterReading reading) {
    guint count = account->readings->len;
    const CounterReading *last = count > 0 ? reading_at(account, count - 1) : &reading;
    reading.time = MAX(reading.time, last->time + 1);
    reading.bytes = MAX(reading.bytes, last->bytes);
    g_array_append_val(account->readings, reading);
}

static void read_counts(AllocationSampler *self, const TrackedProcess *tracked, Account *account) {
    AllocationCounts counts =
        allocation_counts_read(self->probes.setup->sampler, tracked->process->pid);
    // The counts are kept by pid, so after an exec they are those of the next program.
    if (counts.time <= account->counts.time || account->readings->len == 0 ||
        (tracked->has_ended && counts.time > tracked->last_seen))
        return;
    CounterReading reading = {counts.time, counts.allocated - tracked->statistics.inherited_bytes,
                              true};
    double kept = exp(-(double)(counts.time - account->counts.time) / EPOCH);
    for (AllocationKind kind = 0; kind < ALLOCATION_KIND_COUNT; kind++) {
        reading.by_kind[kind] = MAX(counts.bytes[kind], account->counts.bytes[kind]);
        account->mix[kind] = kept * account->mix[kind] +
                             (double)(reading.by_kind[kind] - account->counts.bytes[kind]);
    }
    account->counts = counts;
    add_reading(account, reading);
}

static void poll(Event *event, TrackedProcess *tracked) {
    AllocationSampler *self = (AllocationSampler *)event;
    const Runtime *runtime = tracked_runtime(tracked);
    Account *account = g_hash_table_lookup(self->accounts, tracked);
    if (runtime && !account)
        account = open_account(self, tracked, runtime);
    if (!runtime || !account->watcher)
        return;
    read_counts(self, tracked, account);
    Memory memory = tracked_memory(tracked);
    CounterReading now = {clock_now(), runtime_allocated_bytes(runtime, &memory) -
                                           tracked->statistics.inherited_bytes};
    if (!runtime_is_alive(runtime, &memory))
        return;
    if (account->readings->len == 0)
        send_unwatched(self, tracked, now.bytes);
    add_reading(account, now);
    allocation_watcher_update(account->watcher, runtime, account->mix);
    settle_until(self, tracked, account, self->emitter->delivered_until, false);
}

// The hits of the last few milliseconds have yet to come, and the others stand for them. An epoch
// that has only just begun would have too few for that, so it goes on.
static void flush(Event *event, TrackedProcess *tracked) {
    AllocationSampler *self = (AllocationSampler *)event;
    poll(event, tracked);
    probe_event_flush(event, tracked);
    Account *account = g_hash_table_lookup(self->accounts, tracked);
    if (account && account->readings->len > 1 &&
        reading_at(account, 0)->time + SHORTEST_EPOCH < clock_now())
        settle_until(self, tracked, account, UINT64_MAX, true);
}

static void forget(Event *event, TrackedProcess *tracked) {
    AllocationSampler *self = (AllocationSampler *)event;
    Account *account = g_hash_table_lookup(self->accounts, tracked);
    if (account && account->readings->len > 0) {
        allocation_watcher_stop(account->watcher);
        read_counts(self, tracked, account);
        add_reading(account, (CounterReading){tracked->exit_time, tracked->allocated_at_exit});
        settle_until(self, tracked, account, UINT64_MAX, true);
    } else {
        send_unwatched(self, tracked, tracked->allocated_at_exit);
        if (tracked_is_uncounted(tracked) && self->uncounted++ == 0)
            log_notice("process %d ended before its runtime could be read, so its allocation is "
                       "missing",
                       tracked->process->pid);
    }
    g_hash_table_remove(self->accounts, tracked);
    probe_event_forget(event, tracked);
}

static void destroy(Event *event) {
    AllocationSampler *self = (AllocationSampler *)event;
    g_hash_table_unref(self->accounts);
    snapshot_view_clear(&self->view);
    probe_event_destroy(event);
}

static Event *create(const EventSetup *setup, GError **error) {
    static const ProbeType type = {allocation_counts_find_points, .cycle = EPOCH / 8,
                                   .is_optional = true};
    uint64_t period = sampling_period(setup->request->frequency);
    AllocationSampler *self = g_new(AllocationSampler, 1);
    *self = (AllocationSampler){{{take, NULL, poll, forget, NULL, destroy, period, .flush = flush}},
                                setup->emitter,
                                .program =
                                    bpf_sampler_watchpoint_program(sampler_backend(setup->sampler)),
                                period,
                                g_hash_table_new_full(NULL, NULL, NULL, account_destroy)};
    return probe_event_start(&self->probes, setup, &type, error);
}

const EventType allocation_sampler_type = {"alloc", UNIT_BYTES, TRIGGER_WATCHPOINT, create};

void allocation_sampler_listen(Event *sampler, ChargeListener *listen, void *context) {
    AllocationSampler *self = (AllocationSampler *)sampler;
    self->listeners[self->listener_count++] = (Listener){listen, context};
}

uint64_t allocation_sampler_settled_until(const Event *sampler, const TrackedProcess *tracked) {
    const Account *account =
        g_hash_table_lookup(((const AllocationSampler *)sampler)->accounts, tracked);
    return account && account->readings->len > 0 ? reading_at(account, 0)->time : UINT64_MAX;
}
