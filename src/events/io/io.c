// -e io: each wait for a socket, a pipe, a file or a child is a sample. bpf/waits.h sees them. One
// that goes through an I/O manager comes as a snapshot when it begins, and a record when it ends.
#include "events/io/tracing.h"

#include "base/clock.h"
#include "capture/traffic_batches.h"
#include "events/io/full_pipes.h"
#include "probes/budget.h"
#include "profile/event_traits.h"
#include "profile/io_frames.h"

// A call that is made again so soon after a signal goes on with the same wait.
#define LONGEST_INTERRUPTION (20 * MILLISECOND)

typedef struct {
    Event event;
    const EventSetup *setup;
    GHashTable *processes; // by TrackedProcess: a table of Wait, by one of the two keys below
    GPtrArray *stack;      // of the sample being sent
} IoEvent;

// Its times are by the clock.
typedef struct {
    Capture *capture;
    WaitHit hit;
    uint64_t start;
} Wait;

static void wait_destroy(void *wait) {
    capture_destroy(((Wait *)wait)->capture);
    g_free(wait);
}

static void *key_of_descriptor(uint32_t descriptor, bool is_writing) {
    return as_key((uint64_t)descriptor << 2 | is_writing);
}

static void *key_of_call(uint32_t os_thread) {
    return as_key((uint64_t)os_thread << 2 | 2);
}

static GHashTable *open_waits_of(const IoEvent *self, TrackedProcess *tracked) {
    GHashTable *waits = g_hash_table_lookup(self->processes, tracked);
    if (!waits) {
        waits = g_hash_table_new_full(NULL, NULL, NULL, wait_destroy);
        g_hash_table_insert(self->processes, tracked, waits);
    }
    return waits;
}

// The innermost frames of a wait through a manager are the same for all, and only tell it of the
// wait.
static size_t depth_of_waiter(const Sample *sample) {
    size_t depth = sample->depth;
    for (; depth > 1; depth--) {
        const Location *location = sample->stack[depth - 1];
        const Frame *frame = location_innermost(location);
        if (location->is_stg && frame->kind == FRAME_HASKELL &&
            !(frame_is_of_base(frame) && strstr(or_empty(frame->module), ".Event.")))
            break;
    }
    return depth > 1 ? depth : sample->depth;
}

// `ready` is when the wait was over, and `resumed` when its thread went on.
static void send(IoEvent *self, const TrackedProcess *tracked, const Wait *wait, uint64_t ready,
                 uint64_t resumed, uint32_t flags) {
    Emitter *emitter = self->setup->emitter;
    const Capture *capture = wait->capture;
    WaitHit hit = wait->hit;
    const Location *peer = emitter_peer_location(emitter, &hit.peer);
    uint64_t start = wait->start;
    bool was_ready = ready <= start;
    ready = MAX(ready, start + 1);
    if (!peer || (emitter->stop_time && start >= emitter->stop_time))
        return;
    Sample sample = emitter_build(emitter, tracked, capture->snapshot, capture->map);
    size_t depth = hit.is_over ? sample.depth : depth_of_waiter(&sample);
    g_ptr_array_set_size(self->stack, (gint)depth);
    memcpy(self->stack->pdata, sample.stack, depth * sizeof(Location *));
    g_ptr_array_add(self->stack, (void *)peer);
    sample.stack = (const Location *const *)self->stack->pdata;
    sample.depth = self->stack->len;
    sample.prefix = (StackPrefix){0};
    sample.activity = ACTIVITY_WAITING;
    sample.haskell_thread = hit.thread;
    // A thread whose peer had answered already has waited only for its manager.
    sample.count = was_ready ? 0 : hit.stride;
    sample.timing = (Timing){ready - start, .after = resumed - MIN(resumed, ready),
                             flags | (hit.is_held_by_nagle ? TIMING_HELD_BY_NAGLE : 0)};
    emitter_send(emitter, self->setup->index, &sample, ready, sample.timing.length * hit.stride);
}

static void send_call(IoEvent *self, const TrackedProcess *tracked, const Wait *wait) {
    uint64_t time = wait->capture->snapshot->time;
    send(self, tracked, wait, time - wait->hit.since_end, time, 0);
}

static void take_ends(IoEvent *self, TrackedProcess *tracked, Cursor batch) {
    GHashTable *waits = open_waits_of(self, tracked);
    Bytes bytes;
    for (const TrafficRecord *record; (record = traffic_next(&batch, &bytes));) {
        void *key = key_of_descriptor(record->descriptor, record->detail);
        const Wait *wait = g_hash_table_lookup(waits, key);
        if (wait && record->stride)
            send(self, tracked, wait, record->time - record->age, record->time, 0);
        g_hash_table_remove(waits, key);
    }
}

// The runtime without threads interrupts its foreign calls at every tick.
static void take_wait(IoEvent *self, TrackedProcess *tracked, Capture *capture) {
    GHashTable *waits = open_waits_of(self, tracked);
    Wait wait = {capture, SNAPSHOT_GET(capture->snapshot, WaitHit)};
    wait.start = capture->snapshot->time - wait.hit.since_start;
    void *key = wait.hit.is_over ? key_of_call(capture->snapshot->tid)
                                 : key_of_descriptor(wait.hit.descriptor, wait.hit.is_writing);
    const Wait *earlier = wait.hit.is_over ? g_hash_table_lookup(waits, key) : NULL;
    if (earlier && earlier->hit.descriptor == wait.hit.descriptor &&
        earlier->hit.thread == wait.hit.thread &&
        wait.start < earlier->capture->snapshot->time + LONGEST_INTERRUPTION)
        wait.start = earlier->start;
    else if (earlier)
        send_call(self, tracked, earlier);
    g_hash_table_remove(waits, key);
    if (wait.hit.is_over && !wait.hit.is_interrupted) {
        send_call(self, tracked, &wait);
        return;
    }
    capture_ref(capture);
    g_hash_table_insert(waits, key, g_memdup2(&wait, sizeof wait));
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    IoEvent *self = (IoEvent *)event;
    const Snapshot *snapshot = capture->snapshot;
    if (!tracked->sampled.runtime)
        return;
    if (snapshot->flags & SNAPSHOT_IS_BATCH)
        take_ends(self, tracked, cursor_over(snapshot_region(snapshot, REGION_TRAFFIC).bytes));
    else
        take_wait(self, tracked, capture);
}

// After a loss, a wait that seems to go on may be one whose end was lost.
static void forget(Event *event, TrackedProcess *tracked) {
    IoEvent *self = (IoEvent *)event;
    uint64_t end = emitter_end_of(self->setup->emitter, tracked);
    bool has_lost = sampler_lost(self->setup->sampler, self->setup->trigger) > 0;
    FOR_EACH_VALUE (const Wait *, wait, open_waits_of(self, tracked)) {
        if (wait->hit.is_over)
            send_call(self, tracked, wait);
        else if (!has_lost && !wait->hit.is_unsure)
            send(self, tracked, wait, end, end, TIMING_UNFINISHED);
    }
    g_hash_table_remove(self->processes, tracked);
}

static void poll(Event *event, TrackedProcess *tracked) {
    const Emitter *emitter = ((IoEvent *)event)->setup->emitter;
    full_pipes_poll(tracked, emitter);
    uint64_t stride = probe_budget_take_stride();
    g_auto(MetricSet) set =
        metric_set_make(TOPIC_THINNED, &tracked->sampled, emitter_time(emitter, clock_now()));
    metric_set_add(&set, EVENT_IO, stride, NULL);
    if (stride > 1)
        emitter_send_metrics(emitter, &set);
}

static void destroy(Event *event) {
    IoEvent *self = (IoEvent *)event;
    tracing_leave();
    g_hash_table_unref(self->processes);
    g_ptr_array_unref(self->stack);
    g_free(self);
}

static Event *create(const EventSetup *setup, GError **error) {
    if (!tracing_join(setup, error))
        return NULL;
    IoEvent *self = g_new(IoEvent, 1);
    *self = (IoEvent){
        {take, NULL, poll, forget, NULL, destroy, FULL_PIPE_INTERVAL, tracing_set_enabled},
        setup,
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        g_ptr_array_new()};
    return &self->event;
}

DEFINE_EVENT(io, EVENT_IO, UNIT_NANOSECONDS, TRIGGER_SYSCALL, create, .needs_chosen_programs = true)
