// -e live: what is still alive of what was allocated while we watched, by the stack that allocated
// it. The BPF program follows objects through collections (object_following.h), and each major one
// gives a census. The objects are those that the allocation sampler catches, with the weights that
// it gives them; or with -e live:NAME, all of one kind.
#include "events/probe_event.h"

#include "arch/abi.h"
#include "base/clock.h"
#include "base/log.h"
#include "events/alloc/allocation_sampler.h"
#include "events/live/live_points.h"
#include "events/live/object_tables.h"
#include "events/live/survivors.h"
#include "profile/event_traits.h"
#include "profile/object_names.h"
#include "profile/probe_frames.h"

#define POLL_INTERVAL (10 * MILLISECOND)
#define DEFAULT_INTERVAL (500 * MILLISECOND)
// From a program's last collection until we have seen it exit.
#define WIND_DOWN (500 * MILLISECOND)

typedef struct {
    SurvivorSet *survivors; // NULL if there was no table for it
    GQueue collections;     // the captures of major ones, which wait for their objects' weights
    uint64_t sent_at;       // the time of the last census, or 0
    size_t last_count;      // of the objects alive at the last collection that has left the queue
    uint8_t most_halvings;  // as last told
} Followed;

typedef struct {
    ProbeEvent probes;
    GHashTable *processes; // Followed, by TrackedProcess
    uint64_t gap_end;      // of the latest stretch in which objects were built, and not followed
    bool has_told_of_crowd;
} LiveEvent;

static void followed_destroy(void *pointer) {
    Followed *followed = pointer;
    g_clear_pointer(&followed->survivors, survivor_set_destroy);
    g_queue_clear_full(&followed->collections, (GDestroyNotify)capture_destroy);
    g_free(followed);
}

static ObjectTableKey key_of(const LiveEvent *self, const TrackedProcess *tracked) {
    return (ObjectTableKey){(uint32_t)tracked->process->pid, self->probes.setup->trigger};
}

static Followed *followed_of(const LiveEvent *self, const TrackedProcess *tracked) {
    Followed *followed = g_hash_table_lookup(self->processes, tracked);
    return followed && followed->survivors ? followed : NULL;
}

static void send_metric(const LiveEvent *self, const TrackedProcess *tracked, const char *topic,
                        uint64_t time, uint64_t value, const char *text) {
    const EventSetup *setup = self->probes.setup;
    g_auto(MetricSet) set =
        metric_set_make(topic, &tracked->sampled, emitter_time(setup->emitter, time));
    metric_set_add(&set, setup->request->name, value, text);
    emitter_send_metrics(setup->emitter, &set);
}

static void tell_of_end(const LiveEvent *self, const TrackedProcess *tracked, uint64_t time,
                        const char *reason) {
    const EventSetup *setup = self->probes.setup;
    send_metric(self, tracked, TOPIC_FOLLOWING_ENDED, time, 1, reason);
    log_notice("-e %s cannot follow the objects of process %d any longer, since %s; -e heap still "
               "shows who holds them",
               setup->request->name, tracked->process->pid, reason);
}

// If that was a later one, the early one still found nothing old, and so makes a true census.
static bool has_had_major_collection(TrackedProcess *tracked) {
    const Runtime *runtime = tracked_runtime(tracked);
    Memory memory = tracked_memory(tracked);
    return runtime && runtime_collections(runtime, &memory, runtime->generation_count - 1) > 0;
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    static const char *const reasons[] = {
        [ENDED_BY_COMPACTION] =
            "the collector compacts the heap, as it does with +RTS -c or near the limit of -M",
        [ENDED_BY_NONMOVING] = "the non-moving collector leaves no trace of what it frees",
        [ENDED_BY_MISSED_COLLECTION] = "a collection was missed"};
    LiveEvent *self = (LiveEvent *)event;
    const Snapshot *snapshot = capture->snapshot;
    Followed *followed = followed_of(self, tracked);
    Survivors survivors = SNAPSHOT_GET(snapshot, Survivors);
    if (self->probes.setup->request->argument && !survivors.next_number &&
        !SNAPSHOT_GET(snapshot, FollowedObject).number && snapshot->time >= self->gap_end) {
        self->gap_end = snapshot->time + POLL_INTERVAL;
        send_metric(self, tracked, TOPIC_PROBE_GAP, snapshot->time, POLL_INTERVAL, "new objects");
    }
    if (!followed)
        return;
    if (survivors.most_halvings > followed->most_halvings &&
        self->probes.setup->request->argument) {
        followed->most_halvings = survivors.most_halvings;
        send_metric(self, tracked, TOPIC_FOLLOWING_THINNED, snapshot->time,
                    UINT64_C(1) << survivors.most_halvings % (1 << HALVING_BITS), NULL);
    }
    if (!survivors.next_number) {
        survivor_set_add(followed->survivors, capture,
                         self->probes.setup->request->argument ? (double)snapshot->weight : 0);
    } else if (survivors.end && survivors.end < G_N_ELEMENTS(reasons)) {
        tell_of_end(self, tracked, snapshot->time, reasons[survivors.end]);
    } else {
        survivor_set_judge_young(followed->survivors, snapshot);
        if (survivors.is_major || (survivors.is_early && has_had_major_collection(tracked)))
            g_queue_push_tail(&followed->collections, capture_ref(capture));
        else if (survivors.has_all_tags && g_queue_is_empty(&followed->collections))
            survivor_set_judge_all(followed->survivors, snapshot, false);
    }
}

static void charge(void *context, const TrackedProcess *tracked, const Charge *charge) {
    const Followed *followed = followed_of(context, tracked);
    if (followed && charge->capture)
        survivor_set_charge(followed->survivors, charge->capture, charge->bytes,
                            charge->kind == ALLOCATED_PINNED);
}

// Of the collections up to `until`, sends those that are far enough apart, and with `is_last` the
// latest in any case.
static void send_censuses(const LiveEvent *self, Followed *followed, uint64_t until, bool is_last) {
    uint64_t interval = self->probes.event.sample_interval;
    for (const Capture *head;
         (head = g_queue_peek_head(&followed->collections)) && head->snapshot->time <= until;) {
        const Capture *next = g_queue_peek_nth(&followed->collections, 1);
        uint64_t due = followed->sent_at ? followed->sent_at + interval : 0;
        bool is_latest = !next || next->snapshot->time > until;
        if (is_latest && !is_last && until < due)
            return;
        g_autoptr(Capture) capture = g_queue_pop_head(&followed->collections);
        bool is_wanted = is_latest || capture->snapshot->time >= due;
        survivor_set_judge_all(followed->survivors, capture->snapshot, is_wanted);
        followed->sent_at = is_wanted ? capture->snapshot->time : followed->sent_at;
        followed->last_count = survivors_count(capture->snapshot);
    }
}

static void start_following(LiveEvent *self, TrackedProcess *tracked, const Runtime *runtime) {
    Followed *followed = g_new0(Followed, 1);
    g_hash_table_insert(self->processes, tracked, followed);
    if (object_table_open(self->probes.setup->sampler, key_of(self, tracked), runtime))
        followed->survivors = survivor_set_create(self->probes.setup, tracked);
    else if (!self->has_told_of_crowd)
        log_notice(
            "-e %s follows %d processes at a time, and leaves out process %d and later ones; "
            "choose fewer with -p and --no-children",
            self->probes.setup->request->name, MAX_OBJECT_TABLES, tracked->process->pid);
    self->has_told_of_crowd |= !followed->survivors;
}

static void poll(Event *event, TrackedProcess *tracked) {
    LiveEvent *self = (LiveEvent *)event;
    const EventSetup *setup = self->probes.setup;
    const Runtime *runtime = tracked_runtime(tracked);
    if (runtime && !g_hash_table_contains(self->processes, tracked))
        start_following(self, tracked, runtime);
    Followed *followed = followed_of(self, tracked);
    uint64_t until =
        setup->emitter->delivered_until - MIN(setup->emitter->delivered_until, WIND_DOWN);
    if (!setup->request->argument)
        until = MIN(until, allocation_sampler_settled_until(setup->allocation_sampler, tracked));
    if (followed && runtime)
        send_censuses(self, followed, until, false);
}

// A program collects once more as it exits, when next to nothing is alive.
static void drop_collection_at_exit(const TrackedProcess *tracked, Followed *followed) {
    GQueue *queue = &followed->collections;
    const Capture *last = g_queue_peek_tail(queue);
    if (!last || !tracked->has_ended || tracked->was_killed)
        return;
    const Capture *before = queue->length > 1 ? g_queue_peek_nth(queue, queue->length - 2) : NULL;
    size_t earlier = before ? survivors_count(before->snapshot) : followed->last_count;
    if ((!before && !followed->sent_at) || survivors_count(last->snapshot) <= earlier / 2)
        capture_destroy(g_queue_pop_tail(queue));
}

static void forget(Event *event, TrackedProcess *tracked) {
    LiveEvent *self = (LiveEvent *)event;
    Followed *followed = followed_of(self, tracked);
    if (followed) {
        tracked_runtime(tracked); // notices if it has just ended
        drop_collection_at_exit(tracked, followed);
        send_censuses(self, followed, UINT64_MAX, true);
        // After an exec the table is the next program's.
        bool is_replaced = false;
        FOR_EACH_ENTRY (other, value, self->processes)
            is_replaced |= ((TrackedProcess *)other)->process->pid == tracked->process->pid &&
                           ((TrackedProcess *)other)->sampled.id > tracked->sampled.id;
        if (!is_replaced)
            object_table_close(self->probes.setup->sampler, key_of(self, tracked));
    }
    g_hash_table_remove(self->processes, tracked);
    probe_event_forget(event, tracked);
}

static void destroy(Event *event) {
    g_hash_table_unref(((LiveEvent *)event)->processes);
    probe_event_destroy(event);
}

static Event *create(const EventSetup *setup, GError **error) {
    // Placing thousands of probes again is slow, so their windows are long.
    static const ProbeType types[] = {{live_find_points,
                                       false,
                                       {"new objects", "collections"},
                                       2 * SECOND,
                                       .second_never_closes = true},
                                      {live_find_points,
                                       true,
                                       {"new objects", "collections"},
                                       2 * SECOND,
                                       .second_never_closes = true}};
    const char *name = setup->request->argument;
    if (name && object_is_of_runtime(name)) {
        fail_as(error, ERROR_USAGE,
                "-e live cannot follow '%s' by name, since the runtime builds it or lends it its "
                "code; use -e live with no name",
                name);
        return NULL;
    }
    // There a hit comes before the runtime has noted its new block, so the object is not known.
    if (!name && abi_of(NATIVE_ARCHITECTURE).watches_before_write) {
        fail(error, "on this CPU, -e live would leave out small arrays and pinned objects; use -e "
                    "heap to see what stays, and -e live:NAME to see who made it");
        return NULL;
    }
    uint64_t interval = setup->options->heap_interval;
    LiveEvent *self = g_new(LiveEvent, 1);
    *self = (LiveEvent){{{take, NULL, poll, forget, NULL, destroy, POLL_INTERVAL,
                          .sample_interval = interval ? interval : DEFAULT_INTERVAL}},
                        g_hash_table_new_full(NULL, NULL, NULL, followed_destroy)};
    Event *event = probe_event_start(&self->probes, setup,
                                     &types[name && !object_is_constructor(name)], error);
    if (event && !name)
        allocation_sampler_listen(setup->allocation_sampler, charge, self);
    return event;
}

static const EventType of_one_kind = {EVENT_LIVE,
                                      UNIT_BYTES,
                                      TRIGGER_PROBE,
                                      create,
                                      .needs_chosen_programs = true,
                                      .follows_objects = true};

DEFINE_EVENT(live, EVENT_LIVE, UNIT_BYTES, TRIGGER_WATCHPOINT, create,
             .needs_chosen_programs = true, .argument = "NAME", .follows_objects = true,
             .with_argument = &of_one_kind)
