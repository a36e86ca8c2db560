// -e alloc: which code allocates. Hardware watchpoints catch words as they are allocated
// (allocation_watcher.c). This holds their hits for a short epoch, and then has the bytes that the
// runtime itself has counted shared out among them (epoch.c).
#include "events/event.h"

#include "arch/native.h"
#include "base/clock.h"
#include "base/log.h"
#include "capture/bpf_sampler.h"
#include "events/alloc/epoch.h"

#define EPOCH (500 * MILLISECOND)
#define LONGEST_EPOCH (5 * SECOND)
// By then every hit has come through the sampler's queue.
#define DELIVERY_TIME (100 * MILLISECOND)

typedef struct {
    AllocationWatcher *watcher; // NULL if it could not start
    GPtrArray *captures;
    GArray *readings; // of the runtime's counter; the first is where the epoch starts
} Account;

// How often the watches of each kind were hit, for whatever reason, and how long they lasted.
typedef struct {
    uint64_t traps[ALLOCATION_KIND_COUNT];
    uint64_t watched_time[ALLOCATION_KIND_COUNT];
} WatchCosts;

typedef struct {
    Event event;
    Emitter *emitter;
    uint32_t index;
    int program;
    uint64_t period;
    GHashTable *accounts; // by TrackedProcess
    bool sees_start;      // of the programs, so all that they allocate belongs in the profile
    SnapshotView view;
} AllocEvent;

static void account_destroy(void *pointer) {
    Account *account = pointer;
    allocation_watcher_destroy(account->watcher);
    g_ptr_array_unref(account->captures);
    g_array_unref(account->readings);
    g_free(account);
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    Account *account = g_hash_table_lookup(((AllocEvent *)event)->accounts, tracked);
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
    if (snapshot->thread_count == 0 || hp < snapshot->watched_address || hp >= watch->group_end ||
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
    if (capture && capture->snapshot->thread_count > 0 && bytes > 0)
        g_array_append_vals(epoch->hits,
                            (&(Charge){capture->snapshot->time, capture, NULL, watch->kind, bytes}),
                            1);
}

static void find_hits(AllocEvent *self, const Runtime *runtime, const Account *account,
                      const Watch *watch, Epoch *epoch, WatchCosts *costs) {
    costs->watched_time[watch->kind] += watch->end - watch->start;
    epoch->whole_nursery = MAX(epoch->whole_nursery, watch->whole_nursery);
    uint64_t last = watch->first_value;
    // Where a hit comes before its write, what that wrote is only seen at the next.
    const Capture *writing = NULL;
    FOR_EACH (const Capture *, capture, account->captures) {
        const Snapshot *snapshot = capture->snapshot;
        if (snapshot->watched_address != watch->address || snapshot->time < watch->start ||
            snapshot->time > watch->end)
            continue;
        costs->traps[watch->kind]++;
        snapshot_view_load(&self->view, snapshot);
        if (watch->kind == ALLOCATED_INLINE) {
            add_hit(epoch, watch, capture,
                    is_fresh_allocation(runtime, &self->view, watch, &last) ? watch->bytes_per_hit
                                                                            : 0);
            continue;
        }
        Memory memory = snapshot_view_memory(&self->view);
        uint64_t value = memory_field(&memory, watch->address, WORD);
        add_hit(epoch, watch, watchpoints_precede_writes ? writing : capture,
                bytes_of_change(watch->kind, last, value));
        last = value;
        writing = capture;
    }
    if (watchpoints_precede_writes)
        add_hit(epoch, watch, writing, bytes_of_change(watch->kind, last, watch->last_value));
}

static void send(AllocEvent *self, const TrackedProcess *tracked, const Charge *charge) {
    static const Snapshot nothing = {.size = sizeof nothing,
                                     .capability_number = NO_CAPABILITY_NUMBER};
    const Capture *capture = charge->capture;
    uint64_t bytes = (uint64_t)(charge->bytes + 0.5);
    if (bytes == 0)
        return;
    Sample sample = emitter_build(self->emitter, tracked, capture ? capture->snapshot : &nothing,
                                  capture ? capture->map : tracked->map);
    if (!capture) {
        sample.depth = 0;
        sample.activity = ACTIVITY_RUNTIME;
        sample_builder_add_leaf(&self->emitter->builder, &sample, charge->pseudo_name);
    }
    emitter_send(self->emitter, self->index, &sample, charge->time, bytes);
}

// For what a launched program has allocated before it could be watched.
static void send_unwatched(AllocEvent *self, const TrackedProcess *tracked, uint64_t bytes) {
    send(self, tracked,
         &(Charge){tracked->first_seen, .pseudo_name = PSEUDO_NOT_SAMPLED, .bytes = (double)bytes});
}

// Ends the epoch at one of the readings.
static void settle(AllocEvent *self, const TrackedProcess *tracked, Account *account,
                   guint reading) {
    Reading first = g_array_index(account->readings, Reading, 0);
    Reading last = g_array_index(account->readings, Reading, reading);
    g_autoptr(GArray) watches = g_array_new(false, false, sizeof(Watch));
    g_autoptr(GArray) hits = g_array_new(false, false, sizeof(Charge));
    allocation_watcher_collect(account->watcher, last.time, watches);
    Epoch epoch = {(const Reading *)account->readings->data, reading + 1, hits,
                   allocation_watcher_take_mix(account->watcher)};
    WatchCosts costs = {0};
    for (guint i = 0; i < watches->len; i++)
        find_hits(self, tracked->runtime, account, &g_array_index(watches, Watch, i), &epoch,
                  &costs);
    for (AllocationKind kind = ALLOCATED_LARGE; kind < ALLOCATION_KIND_COUNT; kind++)
        allocation_watcher_report(account->watcher, kind, costs.traps[kind],
                                  costs.watched_time[kind]);

    // With no hit to charge them to, the bytes wait for the next epoch.
    bool carries_over = hits->len == 0 && last.time - first.time < LONGEST_EPOCH &&
                        reading + 1 < account->readings->len;
    g_autoptr(GArray) charges = carries_over ? NULL : epoch_share_out(&epoch, self->period);
    for (guint i = 0; charges && i < charges->len; i++)
        send(self, tracked, &g_array_index(charges, Charge, i));
    g_array_remove_range(account->readings, carries_over, reading - carries_over);

    guint stale = 0;
    while (stale < account->captures->len &&
           ((const Capture *)account->captures->pdata[stale])->snapshot->time + 4 * self->period <
               last.time)
        stale++;
    g_ptr_array_remove_range(account->captures, 0, stale);
}

static Account *open_account(AllocEvent *self, TrackedProcess *tracked, const Runtime *runtime) {
    g_autoptr(GError) error = NULL;
    Account *account = g_new(Account, 1);
    *account = (Account){allocation_watcher_create(tracked->process->pid, runtime, self->program,
                                                   self->period, &error),
                         g_ptr_array_new_with_free_func((GDestroyNotify)capture_destroy),
                         g_array_new(false, false, sizeof(Reading))};
    // If not even the first process can be watched, the profile would be empty.
    if (error && g_hash_table_size(self->accounts) == 0 && !self->event.failure)
        fail(&self->event.failure, "cannot watch process %d allocate: %s", tracked->process->pid,
             error->message);
    else if (error)
        log_notice("cannot watch process %d allocate: %s", tracked->process->pid, error->message);
    g_hash_table_insert(self->accounts, tracked, account);
    return account;
}

static void poll(Event *event, TrackedProcess *tracked) {
    AllocEvent *self = (AllocEvent *)event;
    const Runtime *runtime = tracked_runtime(tracked);
    Account *account = g_hash_table_lookup(self->accounts, tracked);
    if (runtime && !account)
        account = open_account(self, tracked, runtime);
    if (!runtime || !account->watcher)
        return;
    Memory memory = tracked_memory(tracked);
    Reading now = {clock_now(), runtime_allocated_bytes(runtime, &memory),
                   runtime_all_collections(runtime, &memory)};
    if (!runtime_is_alive(runtime, &memory))
        return;
    if (account->readings->len == 0 && self->sees_start && now.time - tracked->first_seen < SECOND)
        send_unwatched(self, tracked, now.bytes);
    g_array_append_val(account->readings, now);
    size_t delivered = count_at_or_below(account->readings, now.time - DELIVERY_TIME);
    if (delivered > 2 && g_array_index(account->readings, Reading, delivered - 1).time -
                                 g_array_index(account->readings, Reading, 1).time >=
                             EPOCH) {
        settle(self, tracked, account, (guint)delivered - 1);
        allocation_watcher_update(account->watcher, runtime);
    }
}

// The hits of the last few milliseconds have yet to come, and the others stand for them. An epoch
// that has only just begun would have too few for that, so it goes on.
static void flush(Event *event, TrackedProcess *tracked) {
    AllocEvent *self = (AllocEvent *)event;
    poll(event, tracked);
    Account *account = g_hash_table_lookup(self->accounts, tracked);
    if (account && account->readings->len > 1 &&
        g_array_index(account->readings, Reading, 0).time + DELIVERY_TIME < clock_now())
        settle(self, tracked, account, account->readings->len - 1);
}

static void forget(Event *event, TrackedProcess *tracked) {
    AllocEvent *self = (AllocEvent *)event;
    Account *account = g_hash_table_lookup(self->accounts, tracked);
    if (account && account->readings->len > 0 && tracked->allocated_at_exit) {
        Reading last = g_array_index(account->readings, Reading, account->readings->len - 1);
        last.time = MAX(last.time + 1, tracked->last_seen);
        last.bytes = MAX(last.bytes, tracked->allocated_at_exit);
        g_array_append_val(account->readings, last);
    } else if (self->sees_start && tracked->allocated_at_exit &&
               tracked->last_seen - MIN(tracked->first_seen, tracked->last_seen) < SECOND) {
        send_unwatched(self, tracked, tracked->allocated_at_exit);
    }
    if (account && account->readings->len > 1)
        settle(self, tracked, account, account->readings->len - 1);
    g_hash_table_remove(self->accounts, tracked);
}

static void destroy(Event *event) {
    AllocEvent *self = (AllocEvent *)event;
    g_hash_table_unref(self->accounts);
    snapshot_view_clear(&self->view);
    g_free(self);
}

static Event *create(const EventSetup *setup, GError **error) {
    uint64_t period = sampling_period(setup->request->frequency);
    AllocEvent *self = g_new(AllocEvent, 1);
    *self = (AllocEvent){{take, NULL, poll, forget, NULL, destroy, period, .flush = flush},
                         setup->emitter,
                         setup->index,
                         bpf_sampler_watchpoint_program(sampler_backend(setup->sampler)),
                         period,
                         g_hash_table_new_full(NULL, NULL, NULL, account_destroy),
                         setup->command};
    return &self->event;
}

DEFINE_EVENT(alloc, "alloc", UNIT_BYTES, TRIGGER_WATCHPOINT, create, .needs_chosen_programs = true)
