// -e gc: each collection is a sample that weighs its pause, and so is the wait before it.
//
// Three probes time a collection: stat_startGCSync when it is asked for, stat_startGC when all
// threads have stopped, and stat_endGC. By then the thread that it waited for has left the code
// that held it up. So we also look often for a collection that is waiting, and then stop the
// process, which is as good as stopped already, to copy that thread's stack.
#include "events/probe_event.h"

#include "base/clock.h"
#include "capture/capturer.h"
#include "events/occurrence.h"
#include "events/runtime/stalls.h"
#include "process/pause.h"
#include "process/procfs.h"
#include "profile/probe_frames.h"
#include "rts/live/pause_guide.h"

#define LOOK_INTERVAL (10 * MILLISECOND)
// A shorter wait cannot be told from the cost of the probes.
#define SHORTEST_WAIT (10 * MICROSECOND)
// A wait that is seen twice gets a stop. One that is seen once gets it at most this often.
#define STOP_INTERVAL (250 * MILLISECOND)
#define LONGEST_STOP (100 * MILLISECOND)
// A wait is sent in parts while it lasts, since it may never end.
#define LONGEST_PART (2 * SECOND)

// The latest collection that a process was seen to wait for.
typedef struct {
    uint32_t collections; // how many had been done before it
    uint64_t first_seen;
    uint64_t last_seen;
    uint64_t sent_until; // or 0
    uint64_t thread;
    bool has_been_stopped;
    uint64_t next_stop;
    GQueue culprits; // of Capture, oldest first, for the waits whose ends are yet to be taken
    bool is_open;    // its end has not been taken
} Wait;

typedef struct {
    ProbeEvent probes;
    GHashTable *waits; // by TrackedProcess
    Capturer *capturer;
} GcEvent;

static void capture_release(void *capture) {
    capture_destroy(capture);
}

static void wait_destroy(void *wait) {
    g_queue_clear_full(&((Wait *)wait)->culprits, capture_release);
    g_free(wait);
}

static bool find(const EventSetup *setup, const GPtrArray *files, GArray *points, GError **error) {
    static const RuntimePoint wanted[] = {
        {"stat_startGCSync", PROBE_GC_SYNC, BREAK_IN_C, .is_only_threaded = true},
        {"stat_startGC", PROBE_GC_START, BREAK_IN_C},
        {"stat_endGC", PROBE_GC_END, BREAK_AT_ENTRY},
        {0},
    };
    return probe_points_add_runtime(points, setup->emitter->builder.symbolizer, files, wanted,
                                    error);
}

static Occurrence *part_of_pause(Capture *capture, const char *frame, Activity activity,
                                 uint64_t start, uint64_t end) {
    Occurrence *part = occurrence_create(capture);
    part->time = start;
    part->weight = end - start;
    part->root = frame;
    part->has_no_stack = part->has_activity = true;
    part->activity = activity;
    return part;
}

// `other` stands in if no culprit was caught between the two times.
static Occurrence *waiting_part(Wait *wait, Capture *other, uint64_t asked, uint64_t end) {
    Capture *culprit = NULL;
    while (wait && (culprit = g_queue_peek_head(&wait->culprits)) &&
           culprit->snapshot->time < asked)
        capture_destroy(g_queue_pop_head(&wait->culprits));
    culprit = culprit && culprit->snapshot->time <= end ? culprit : NULL;
    uint64_t start = wait && wait->sent_until <= end ? MAX(asked, wait->sent_until) : asked;
    Occurrence *part = part_of_pause(culprit ? culprit : other, FRAME_WAITING_TO_COLLECT,
                                     ACTIVITY_WAITING, start, end);
    part->has_no_stack = !culprit;
    return part;
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    const ProbeEvent *probes = (ProbeEvent *)event;
    Wait *wait = g_hash_table_lookup(((GcEvent *)event)->waits, tracked);
    CollectionHit hit = SNAPSHOT_GET(capture->snapshot, CollectionHit);
    uint64_t asked = hit.since_request ? capture->snapshot->time - hit.since_request : 0;
    uint64_t start = capture->snapshot->time - hit.since_start;
    if (wait && wait->is_open && wait->first_seen < start) {
        wait->is_open = false;
        asked = asked ? asked : wait->first_seen; // it began before the probes were placed
    }
    // With one capability there is nobody to wait for, and any delay was a wait for the CPU.
    bool is_alone = tracked->runtime && tracked->runtime->capability_count == 1;
    if (asked && start > asked + SHORTEST_WAIT && !is_alone) {
        g_autoptr(Occurrence) waiting = waiting_part(wait, capture, asked, start);
        occurrence_send(waiting, probes->setup, tracked);
    }
    g_autofree char *frame = g_strdup_printf(FRAME_COLLECTION_PREFIX "%u]",
                                             (unsigned)MIN(hit.generation, MAX_GENERATIONS));
    g_autoptr(Occurrence) collection =
        part_of_pause(capture, g_intern_string(frame), ACTIVITY_GC, start, capture->snapshot->time);
    occurrence_send(collection, probes->setup, tracked);
}

typedef struct {
    Capturer *capturer;
    pid_t pid;
    uint64_t main_stack_top;
    uint64_t thread;
    Snapshot *snapshot;
} CulpritSearch;

static void copy_culprit(const Pause *pause, void *context) {
    CulpritSearch *search = context;
    g_clear_pointer(&search->snapshot, g_free);
    for (guint i = 0; i < pause->threads->len && !search->snapshot && !pause_is_over(pause); i++) {
        const PausedThread *paused = &g_array_index(pause->threads, PausedThread, i);
        StoppedThread stopped = {search->pid, paused->tid, paused->registers,
                                 search->main_stack_top};
        g_autofree Snapshot *snapshot =
            capturer_take_os_thread(search->capturer, &pause->memory, &stopped);
        snapshot->time = clock_now();
        if (snapshot->thread_count > 0 && snapshot->threads[0].is_running &&
            snapshot->threads[0].id == search->thread)
            search->snapshot = g_steal_pointer(&snapshot);
    }
}

static void catch_culprit(GcEvent *self, TrackedProcess *tracked, Wait *wait) {
    const SamplerOptions *sampling = self->probes.setup->sampling;
    if (!self->capturer)
        self->capturer = capturer_create(sampling->capture);
    auto_fd directory = procfs_open(tracked->process->pid);
    ProcessStat status = {0};
    procfs_stat(directory, &status);
    CulpritSearch search = {self->capturer, tracked->process->pid, status.stack_start,
                            wait->thread};
    uint64_t length;
    RuntimeGuide guide;
    runtime_guide_init(&guide, search.pid, tracked->runtime, STOP_AT_ONCE);
    PauseOutcome outcome = pause_process(search.pid, &guide.guide,
                                         sampling->max_pause ? sampling->max_pause : LONGEST_STOP,
                                         copy_culprit, &search, &length, NULL);
    // On a busy machine the threads may not all get a CPU in time, so that is worth another try.
    wait->has_been_stopped = outcome != PAUSE_OVER_BUDGET;
    wait->next_stop = clock_now() + STOP_INTERVAL;
    if (outcome == PAUSE_DONE && search.snapshot)
        g_queue_push_tail(&wait->culprits,
                          capture_create(search.snapshot, tracked->process, tracked->map));
    else
        g_free(search.snapshot);
}

static void send_wait_so_far(GcEvent *self, TrackedProcess *tracked, Wait *wait) {
    g_autoptr(Capture) nobody = capture_create_announcement(tracked->process, tracked->map);
    nobody->snapshot->capability_number = NO_CAPABILITY_NUMBER;
    g_autoptr(Occurrence) part = waiting_part(wait, nobody, wait->first_seen, wait->last_seen);
    if (part->weight > 0)
        occurrence_send(part, self->probes.setup, tracked);
    wait->sent_until = wait->last_seen;
}

static void poll(Event *event, TrackedProcess *tracked) {
    GcEvent *self = (GcEvent *)event;
    const Runtime *runtime = tracked_runtime(tracked);
    uint64_t now = clock_now();
    PendingCollection pending = stalls_look(tracked);
    if (!runtime || !pending.is_waiting)
        return;
    Memory memory = tracked_memory(tracked);
    uint32_t collections = runtime_all_collections(runtime, &memory);
    Wait *wait = g_hash_table_lookup(self->waits, tracked);
    if (!wait) {
        wait = g_new0(Wait, 1);
        g_hash_table_insert(self->waits, tracked, wait);
    }
    bool is_new = !wait->first_seen || wait->collections != collections;
    if (is_new)
        *wait = (Wait){collections, now, .next_stop = wait->next_stop, .culprits = wait->culprits,
                       .is_open = true};
    wait->last_seen = now;
    wait->thread = pending.thread;
    if (!wait->has_been_stopped && (!is_new || now > wait->next_stop))
        catch_culprit(self, tracked, wait);
    if (now - MAX(wait->first_seen, wait->sent_until) > LONGEST_PART)
        send_wait_so_far(self, tracked, wait);
}

static void forget(Event *event, TrackedProcess *tracked) {
    GcEvent *self = (GcEvent *)event;
    Wait *wait = g_hash_table_lookup(self->waits, tracked);
    if (wait && wait->is_open)
        send_wait_so_far(self, tracked, wait);
    g_hash_table_remove(self->waits, tracked);
    probe_event_forget(event, tracked);
}

static void destroy(Event *event) {
    GcEvent *self = (GcEvent *)event;
    g_hash_table_unref(self->waits);
    capturer_destroy(self->capturer);
    probe_event_destroy(event);
}

static Event *create(const EventSetup *setup, GError **error) {
    static const ProbeType type = {find};
    GcEvent *self = g_new0(GcEvent, 1);
    self->probes.event = (Event){take, .poll = poll, .forget = forget, .destroy = destroy,
                                 .poll_interval = LOOK_INTERVAL};
    self->waits = g_hash_table_new_full(NULL, NULL, NULL, wait_destroy);
    return probe_event_start(&self->probes, setup, &type, error);
}

DEFINE_EVENT(gc, EVENT_GC, UNIT_NANOSECONDS, TRIGGER_PROBE, create, .needs_chosen_programs = true)
