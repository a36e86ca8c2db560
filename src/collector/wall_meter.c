// Every period, lists the Haskell threads of the running program and gives each the time since the
// last listing. A waiting thread's stack is read from the heap. A running thread's cannot be, so
// its time is put by until a CPU sample of it arrives. So is the time of a thread that would run
// but for the collector, until a sample of that.
#include "collector/meter.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "collector/waiting.h"
#include "sampler/capturer.h"

// More waiting threads than this are sampled in turn, and weighted to stand for the rest.
#define THREADS_PER_LISTING 32
// Listings are spaced out so that they take at most one part in this many of a core.
#define REST_RATIO 25
#define LISTING_ATTEMPTS 3
// A listing that fails sooner has met a collection. A longer one may merely have been overtaken.
#define QUICK_LISTING (200 * MICROSECOND)
// A running thread with no CPU sample for so many periods is blocked in an unsafe call.
#define PERIODS_BEFORE_OFF_CPU 25
#define DELIVERY_TIME (60 * MILLISECOND)
#define THE_RUNTIME 0 // in place of a thread's id

typedef struct {
    Snapshot *snapshot;
    HaskellThread thread;
    double multiplier;
    uint64_t handler;
} ParkedThread;

typedef struct {
    uint64_t last_listing;
    uint64_t next_listing;
    uint64_t usual_cost;
    GArray *parked;     // at the last listing
    uint64_t running;   // likewise: how many were, or were held up by the runtime
    GHashTable *put_by; // running time by thread id
} Ledger;

typedef struct {
    Meter meter;
    Outlet *outlet;
    uint64_t period;
    Capturer *capturer;
    GHashTable *ledgers; // by Subject
} WallMeter;

static void parked_clear(void *parked) {
    g_free(((ParkedThread *)parked)->snapshot);
}

static void ledger_destroy(void *pointer) {
    Ledger *ledger = pointer;
    g_array_unref(ledger->parked);
    g_hash_table_unref(ledger->put_by);
    g_free(ledger);
}

static Ledger *ledger_of(WallMeter *self, Subject *subject) {
    Ledger *ledger = g_hash_table_lookup(self->ledgers, subject);
    if (!ledger) {
        ledger = g_new0(Ledger, 1);
        ledger->last_listing = clock_now() - self->period;
        ledger->parked = g_array_new(false, false, sizeof(ParkedThread));
        g_array_set_clear_func(ledger->parked, parked_clear);
        ledger->put_by = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(self->ledgers, subject, ledger);
    }
    return ledger;
}

static uint64_t time_put_by(const Ledger *ledger, uint64_t thread) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(ledger->put_by, as_key(thread)));
}

// CPU samples come in batches, so one takes only its share of what has been put by.
static void take(Meter *meter, Subject *subject, Capture *owned) {
    WallMeter *self = (WallMeter *)meter;
    g_autoptr(Capture) capture = owned;
    const Snapshot *snapshot = capture->snapshot;
    Ledger *ledger = g_hash_table_lookup(self->ledgers, subject);
    if (!ledger || g_hash_table_size(ledger->put_by) == 0)
        return;
    Sample sample = outlet_build(self->outlet, subject, snapshot, capture->map);
    uint64_t owed = time_put_by(ledger, sample.haskell_thread);
    if (owed == 0 || (sample.haskell_thread == THE_RUNTIME && !snapshot->capability &&
                      sample.activity != ACTIVITY_GC))
        return;
    uint64_t weight = MAX(MIN(owed, self->period), owed / 2);
    if (weight == owed)
        g_hash_table_remove(ledger->put_by, as_key(sample.haskell_thread));
    else
        g_hash_table_insert(ledger->put_by, as_key(sample.haskell_thread), as_key(owed - weight));
    outlet_send(self->outlet, &sample, snapshot->time, weight);
}

static void send_parked(WallMeter *self, Subject *subject, const ParkedThread *parked,
                        uint64_t elapsed) {
    Sample sample = outlet_build(self->outlet, subject, parked->snapshot, subject->map);
    ThreadState state = waiting_refine(self->outlet->builder.catalog, subject->map,
                                       parked->thread.state, parked->handler, &sample);
    sample_builder_add_leaf(&self->outlet->builder, &sample, waiting_marker(state));
    sample.activity = ACTIVITY_WAITING;
    outlet_send(self->outlet, &sample, clock_now(),
                (uint64_t)((double)elapsed * parked->multiplier));
}

// The thread may have moved since it was listed.
static void park(WallMeter *self, Ledger *ledger, const Memory *memory, const HaskellThread *thread,
                 double multiplier) {
    ParkedThread parked = {
        capturer_take_haskell_thread(self->capturer, memory, thread->tso, thread->capability),
        *thread, multiplier};
    if (parked.snapshot->thread_count > 0 && parked.snapshot->threads[0].id == thread->id)
        g_array_append_val(ledger->parked, parked);
    else
        parked_clear(&parked);
}

static void park_some(WallMeter *self, Ledger *ledger, const Memory *memory,
                      const GPtrArray *threads) {
    double stride = MAX((double)threads->len / THREADS_PER_LISTING, 1.0);
    double first = g_random_double() * stride;
    for (guint i = 0; i < MIN(threads->len, THREADS_PER_LISTING); i++)
        park(self, ledger, memory,
             threads->pdata[MIN((guint)(first + i * stride), threads->len - 1)], stride);
}

// False if so much is put by already that no CPU sample seems to be coming.
static bool put_by(const WallMeter *self, Ledger *ledger, uint64_t thread, uint64_t elapsed) {
    uint64_t owed = time_put_by(ledger, thread);
    uint64_t most = PERIODS_BEFORE_OFF_CPU * self->period + DELIVERY_TIME + 2 * elapsed;
    if (owed > most * (thread == THE_RUNTIME ? MAX(ledger->running, 1) : 1))
        return false;
    g_hash_table_insert(ledger->put_by, as_key(thread), as_key(owed + elapsed));
    return true;
}

// The first runnable thread of a capability that runs none.
static bool is_held_up(const Memory *memory, const HaskellThread *thread,
                       GHashTable *capabilities) {
    return thread->state == THREAD_RUNNABLE &&
           g_hash_table_add(capabilities, as_key(thread->capability)) &&
           !memory_field(memory, thread->capability + CAPABILITY_CURRENT_TSO, WORD);
}

// The few threads that are active must not be lost among the many that are blocked.
static void account(WallMeter *self, Ledger *ledger, const Memory *memory, const GArray *threads,
                    uint64_t elapsed) {
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    g_autoptr(GPtrArray) blocked = g_ptr_array_new();
    g_autoptr(GHashTable) capabilities = g_hash_table_new(NULL, NULL);
    g_array_set_size(ledger->parked, 0);
    uint64_t running = 0;
    for (guint i = 0; i < threads->len; i++) {
        HaskellThread *thread = &g_array_index(threads, HaskellThread, i);
        bool is_running = thread->state == THREAD_RUNNING;
        if ((is_running || is_held_up(memory, thread, capabilities)) &&
            put_by(self, ledger, is_running ? thread->id : THE_RUNTIME, elapsed))
            running++;
        else
            g_ptr_array_add(thread->state <= THREAD_RUNNABLE || thread->state == THREAD_FOREIGN
                                ? active
                                : blocked,
                            thread);
    }
    ledger->running = running;
    park_some(self, ledger, memory, active);
    park_some(self, ledger, memory, blocked);
    if (g_hash_table_size(ledger->put_by) > MAX_CAPABILITIES * 16)
        g_hash_table_remove_all(ledger->put_by);
}

// NULL during a collection.
static GArray *list_threads(const Heap *heap, const Memory *memory) {
    uint64_t started = clock_now();
    for (int attempt = 0; attempt < LISTING_ATTEMPTS; attempt++) {
        g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
        if (threads_list(heap, memory, threads))
            return g_steal_pointer(&threads);
        if (clock_now() - started < QUICK_LISTING)
            break;
    }
    return NULL;
}

static void poll(Meter *meter, Subject *subject) {
    WallMeter *self = (WallMeter *)meter;
    const Heap *heap = subject_heap(subject);
    Ledger *ledger = heap ? ledger_of(self, subject) : NULL;
    uint64_t started = clock_now();
    if (!ledger || started < ledger->next_listing)
        return;
    Memory live = subject_memory(subject);
    g_autoptr(GArray) threads = list_threads(heap, &live);
    // The pause must not depend on what this listing found, or that would skew the weights.
    uint64_t cost = clock_now() - started;
    if (threads)
        ledger->usual_cost = ledger->usual_cost ? (15 * ledger->usual_cost + cost) / 16 : cost;
    ledger->next_listing = started + REST_RATIO * ledger->usual_cost;
    uint64_t elapsed = started - ledger->last_listing;
    ledger->last_listing = started;
    g_autoptr(PageCache) cache = page_cache_create(live);
    Memory memory = page_cache_memory(cache);
    // During a collection, those that were waiting still are.
    if (threads)
        account(self, ledger, &memory, threads, elapsed);
    else
        put_by(self, ledger, THE_RUNTIME, elapsed * MAX(ledger->running, 1));
    for (guint i = 0; i < ledger->parked->len; i++) {
        ParkedThread *parked = &g_array_index(ledger->parked, ParkedThread, i);
        if (threads && parked->thread.state == THREAD_MVAR)
            parked->handler = thread_top_handler(heap, &memory, &parked->thread);
        send_parked(self, subject, parked, elapsed);
    }
}

static void forget(Meter *meter, Subject *subject) {
    g_hash_table_remove(((WallMeter *)meter)->ledgers, subject);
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
                        capturer_create(options->max_stack),
                        g_hash_table_new_full(NULL, NULL, NULL, ledger_destroy)};
    return &self->meter;
}
