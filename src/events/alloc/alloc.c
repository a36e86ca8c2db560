// Holds the watchpoints' hits for a short epoch, and then shares out among them the bytes that the
// runtime itself has counted. Large and pinned objects get the share that the watcher's surveys
// saw them have; the nursery's hits get the rest.
#include "events/event.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/bpf_sampler.h"
#include "events/alloc/allocation_watcher.h"

#include <math.h>

#define EPOCH (500 * MILLISECOND)
#define LONGEST_EPOCH (5 * SECOND)
// By then every hit has come through the sampler's queue.
#define DELIVERY_TIME (100 * MILLISECOND)
// Bytes beyond what the nursery's hits could stand for, by this many standard errors, are not
// theirs.
#define STANDARD_ERRORS 5

#define PSEUDO_OTHER_OBJECTS "[large or pinned objects]"
#define PSEUDO_NOT_SAMPLED "[not sampled]"

typedef struct {
    uint64_t time;
    uint64_t bytes;
    uint32_t collections;
} Reading;

typedef struct {
    AllocationWatcher *watcher; // NULL if it could not start
    GPtrArray *captures;
    GArray *readings; // of the runtime's counter; the first is where the epoch starts
} Account;

typedef struct {
    const Capture *capture;
    WatchKind kind;
    double bytes;
} Hit;

typedef struct {
    GArray *hits;
    double bytes[WATCH_KIND_COUNT];
    uint64_t counts[WATCH_KIND_COUNT];
    uint64_t traps[WATCH_KIND_COUNT];
    uint64_t watched_time[WATCH_KIND_COUNT];
    uint64_t whole_nursery;
    uint64_t collections;
    AllocationMix mix;
} Epoch;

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
static bool is_fresh_allocation(const Runtime *runtime, const SnapshotView *view, uint64_t *last) {
    const Snapshot *snapshot = view->snapshot;
    Memory memory = snapshot_view_memory(view);
    uint64_t count =
        memory_field(&memory, runtime_allocation_counter(runtime, snapshot->capability), WORD) + 1;
    uint64_t hp = snapshot->registers[STG_HP];
    if (snapshot->thread_count == 0 || hp < snapshot->watched_address ||
        hp / BLOCK_BYTES != snapshot->watched_address / BLOCK_BYTES || count == *last)
        return false;
    *last = count;
    return true;
}

// `last` is what the watch remembers from one hit to the next.
static double bytes_of_hit(const Runtime *runtime, const SnapshotView *view, const Watch *watch,
                           uint64_t *last) {
    if (watch->kind == WATCH_NURSERY)
        return is_fresh_allocation(runtime, view, last) ? watch->bytes_per_hit : 0;
    Memory memory = snapshot_view_memory(view);
    uint64_t before = *last;
    *last = memory_field(&memory, watch->address, WORD);
    if (view->thread_count == 0)
        return 0;
    if (watch->kind == WATCH_PINNED)
        return *last && *last != before ? BLOCK_BYTES : 0;
    return *last > before ? (double)((*last - before) * WORD) : 0;
}

static void find_hits(AllocEvent *self, const Runtime *runtime, const Account *account,
                      const Watch *watch, Epoch *epoch) {
    epoch->watched_time[watch->kind] += watch->end - watch->start;

    epoch->whole_nursery = MAX(epoch->whole_nursery, watch->whole_nursery);
    uint64_t last = watch->first_value;
    FOR_EACH (const Capture *, capture, account->captures) {
        const Snapshot *snapshot = capture->snapshot;
        if (snapshot->watched_address != watch->address || snapshot->time < watch->start ||
            snapshot->time > watch->end)
            continue;
        snapshot_view_load(&self->view, snapshot);
        Hit hit = {capture, watch->kind, bytes_of_hit(runtime, &self->view, watch, &last)};
        epoch->traps[hit.kind]++;
        if (hit.bytes > 0) {
            g_array_append_val(epoch->hits, hit);
            epoch->bytes[hit.kind] += hit.bytes;
            epoch->counts[hit.kind]++;
        }
    }
}

static void send_remainder(AllocEvent *self, const TrackedProcess *tracked, const char *marker,
                           uint64_t time, double bytes) {
    if (bytes < 1)
        return;
    Snapshot nothing = {.size = sizeof nothing, .capability_number = NO_CAPABILITY_NUMBER};
    Sample sample = emitter_build(self->emitter, tracked, &nothing, tracked->map);
    sample.depth = 0;
    sample.activity = ACTIVITY_RUNTIME;
    sample_builder_add_leaf(&self->emitter->builder, &sample, marker);
    emitter_send(self->emitter, self->index, &sample, time, (uint64_t)bytes);
}

static void share_out(AllocEvent *self, const TrackedProcess *tracked, const Epoch *epoch,
                      uint64_t time, double total) {
    double scales[WATCH_KIND_COUNT] = {0};
    double left = total;
    double without_stack = 0;
    for (WatchKind kind = WATCH_LARGE; kind < WATCH_KIND_COUNT; kind++) {
        uint64_t seen = kind == WATCH_LARGE ? epoch->mix.large : epoch->mix.pinned;
        double share = MIN(total * percent_of(seen, epoch->mix.total) / 100, left);
        if (epoch->counts[kind] > 0)
            scales[kind] = share / epoch->bytes[kind];
        else
            without_stack += share;
        left -= share;
    }
    if (epoch->counts[WATCH_NURSERY] > 0) {
        double most = epoch->bytes[WATCH_NURSERY] *
                      (1 + STANDARD_ERRORS / sqrt((double)epoch->counts[WATCH_NURSERY]));
        // A nursery is filled at most once between two collections.
        double capacity = (double)epoch->whole_nursery * (double)(epoch->collections + 1);
        double share =
            left > MAX(most, capacity) ? MAX(epoch->bytes[WATCH_NURSERY], capacity) : left;
        scales[WATCH_NURSERY] = share / epoch->bytes[WATCH_NURSERY];
        left -= share;
    }
    for (guint i = 0; i < epoch->hits->len; i++) {
        const Hit *hit = &g_array_index(epoch->hits, Hit, i);
        Sample sample =
            emitter_build(self->emitter, tracked, hit->capture->snapshot, hit->capture->map);
        emitter_send(self->emitter, self->index, &sample, hit->capture->snapshot->time,
                     (uint64_t)MAX(hit->bytes * scales[hit->kind], 1));
    }
    if (epoch->counts[WATCH_NURSERY] > 0) {
        without_stack += left;
        left = 0;
    }
    send_remainder(self, tracked, PSEUDO_OTHER_OBJECTS, time, without_stack);
    send_remainder(self, tracked, PSEUDO_NOT_SAMPLED, time, left);
}

// Ends the epoch at one of the readings.
static void settle(AllocEvent *self, const TrackedProcess *tracked, Account *account,
                   guint reading) {
    Reading first = g_array_index(account->readings, Reading, 0);
    Reading last = g_array_index(account->readings, Reading, reading);
    g_autoptr(GArray) watches = g_array_new(false, false, sizeof(Watch));
    g_autoptr(GArray) hits = g_array_new(false, false, sizeof(Hit));
    allocation_watcher_collect(account->watcher, last.time, watches);
    Epoch epoch = {hits, .collections = last.collections - first.collections,
                   .mix = allocation_watcher_take_mix(account->watcher)};
    for (guint i = 0; i < watches->len; i++)
        find_hits(self, tracked->runtime, account, &g_array_index(watches, Watch, i), &epoch);
    for (WatchKind kind = WATCH_LARGE; kind < WATCH_KIND_COUNT; kind++)
        allocation_watcher_report(account->watcher, kind, epoch.traps[kind],
                                  epoch.watched_time[kind]);
    // With no hit to charge them to, the bytes wait for the next epoch.
    bool carries_over = hits->len == 0 && last.time - first.time < LONGEST_EPOCH &&
                        reading + 1 < account->readings->len;
    if (!carries_over)
        share_out(self, tracked, &epoch, last.time,
                  (double)(last.bytes - MIN(first.bytes, last.bytes)));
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
    if (error)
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
        send_remainder(self, tracked, PSEUDO_NOT_SAMPLED, now.time, (double)now.bytes);
    g_array_append_val(account->readings, now);
    size_t delivered = count_at_or_below(account->readings, now.time - DELIVERY_TIME);
    if (delivered > 2 && g_array_index(account->readings, Reading, delivered - 1).time -
                                 g_array_index(account->readings, Reading, 1).time >=
                             EPOCH) {
        settle(self, tracked, account, (guint)delivered - 1);
        allocation_watcher_update(account->watcher, runtime);
    }
}

static void forget(Event *event, TrackedProcess *tracked) {
    AllocEvent *self = (AllocEvent *)event;
    Account *account = g_hash_table_lookup(self->accounts, tracked);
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
    *self = (AllocEvent){{take, NULL, poll, forget, NULL, destroy, period},
                         setup->emitter,
                         setup->index,
                         bpf_sampler_watchpoint_program(sampler_backend(setup->sampler)),
                         period,
                         g_hash_table_new_full(NULL, NULL, NULL, account_destroy),
                         setup->command};
    return &self->event;
}

DEFINE_EVENT(alloc, "alloc", UNIT_BYTES, TRIGGER_WATCHPOINT, create, .needs_chosen_programs = true)
