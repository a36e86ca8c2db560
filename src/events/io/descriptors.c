// -e descriptors: censuses of the descriptors that are open, by the stacks that opened them.
// bpf/openings.h sees each being opened. Most are closed again at once, so a snapshot is unwound
// only if a census finds its descriptor open.
#include "events/io/tracing.h"

#include "process/descriptors.h"
#include "profile/event_traits.h"

#define FRAME_OPENER_UNSEEN "[opener not seen]"
#define POLL_INTERVAL (50 * MILLISECOND)
#define LONGEST_INTERVAL SECOND
#define REST_RATIO 100
// Of snapshots that are kept. Past this, an opener counts as not seen.
#define MOST_BYTES (64 * MIB)

// A stack that has opened descriptors. Its snapshot is kept, since locations do not last.
typedef struct {
    Capture *capture;
    uint64_t *kept_bytes;
    uint64_t hash; // of its stack; 0 until it has been unwound
    uint64_t open; // in the census that is being made
} Opener;

typedef struct {
    GHashTable *openers; // the latest of each descriptor
    GArray *open;        // of uint32_t: a listing that waits for earlier snapshots; or NULL
    uint64_t listed_at;
    Pace pace;
} Openings;

typedef struct {
    Event event;
    const EventSetup *setup;
    GHashTable *processes; // Openings by TrackedProcess
    uint64_t kept_bytes;
} DescriptorEvent;

static void opener_clear(void *pointer) {
    Opener *opener = pointer;
    *opener->kept_bytes -= opener->capture->snapshot->size;
    capture_destroy(opener->capture);
}

static void opener_release(void *opener) {
    g_rc_box_release_full(opener, opener_clear);
}

static void openings_destroy(void *pointer) {
    Openings *openings = pointer;
    g_hash_table_unref(openings->openers);
    g_clear_pointer(&openings->open, g_array_unref);
    g_free(openings);
}

static Openings *openings_of(const DescriptorEvent *self, const TrackedProcess *tracked) {
    Openings *openings = table_slot(self->processes, tracked, sizeof *openings);
    if (!openings->openers)
        openings->openers = g_hash_table_new_full(NULL, NULL, NULL, opener_release);
    return openings;
}

static Sample sample_of(const DescriptorEvent *self, const TrackedProcess *tracked,
                        const Opener *opener) {
    return emitter_build(self->setup->emitter, tracked, opener->capture->snapshot,
                         opener->capture->map);
}

// Descriptors that one stack has opened come to share one Opener. Returns those, by hash.
static GHashTable *count_open(const DescriptorEvent *self, const TrackedProcess *tracked,
                              Openings *openings) {
    GHashTable *distinct = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (const uint32_t, number, openings->open) {
        Opener *own = g_hash_table_lookup(openings->openers, as_key(*number));
        if (!own)
            continue;
        if (!own->hash) {
            Sample sample = sample_of(self, tracked, own);
            own->hash = sample_origin_hash(&sample) | 1;
        }
        Opener *shared = g_hash_table_lookup(distinct, as_key(own->hash));
        if (!shared)
            g_hash_table_insert(distinct, as_key(own->hash), shared = own);
        shared->open++;
        g_hash_table_insert(openings->openers, as_key(*number), g_rc_box_acquire(shared));
    }
    return distinct;
}

static void send_census(const DescriptorEvent *self, const TrackedProcess *tracked,
                        Openings *openings) {
    Emitter *emitter = self->setup->emitter;
    uint64_t unseen = openings->open->len;
    g_autoptr(GHashTable) distinct = count_open(self, tracked, openings);
    FOR_EACH_VALUE (Opener *, opener, distinct) {
        Sample sample = sample_of(self, tracked, opener);
        emitter_send(emitter, self->setup->index, &sample, openings->listed_at, opener->open);
        unseen -= opener->open;
        opener->open = 0;
    }
    const Location *row = emitter_named_location(emitter, FRAME_OPENER_UNSEEN);
    Sample rest = {
        .process = &tracked->sampled, .capability = NO_CAPABILITY, .stack = &row, .depth = 1};
    if (unseen > 0)
        emitter_send(emitter, self->setup->index, &rest, openings->listed_at, unseen);
    g_clear_pointer(&openings->open, g_array_unref);
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    DescriptorEvent *self = (DescriptorEvent *)event;
    if (!tracked->sampled.runtime)
        return;
    Openings *openings = openings_of(self, tracked);
    if (openings->open && capture->snapshot->time > openings->listed_at)
        send_census(self, tracked, openings);
    OpeningHit hit = SNAPSHOT_GET(capture->snapshot, OpeningHit);
    Opener *opener = g_rc_box_new(Opener);
    *opener = (Opener){capture_ref(capture), &self->kept_bytes};
    self->kept_bytes += capture->snapshot->size;
    for (size_t i = 0; i < G_N_ELEMENTS(hit.descriptors); i++) {
        if (hit.is_followed && self->kept_bytes <= MOST_BYTES)
            g_hash_table_insert(openings->openers, as_key(hit.descriptors[i]),
                                g_rc_box_acquire(opener));
        else
            g_hash_table_remove(openings->openers, as_key(hit.descriptors[i]));
    }
    opener_release(opener);
}

// A leak can end a program within a second, so the first censuses follow each other closely.
static void poll(Event *event, TrackedProcess *tracked) {
    DescriptorEvent *self = (DescriptorEvent *)event;
    Openings *openings = openings_of(self, tracked);
    if (openings->open && self->setup->emitter->delivered_until >= openings->listed_at)
        send_census(self, tracked, openings);
    if (openings->open || tracked->has_ended || !pace_begin(&openings->pace))
        return;
    auto_fd directory = procfs_open(tracked->process->pid);
    g_autoptr(GArray) open = descriptors_list(directory);
    openings->listed_at = clock_now();
    // A process that was exiting meanwhile had closed some or all.
    if (open->len > 0 && descriptors_count(directory) > 0)
        openings->open = g_steal_pointer(&open);
    pace_end(&openings->pace, REST_RATIO,
             MIN((openings->listed_at - tracked->first_seen) / 4, LONGEST_INTERVAL), UINT64_MAX);
}

static void forget(Event *event, TrackedProcess *tracked) {
    DescriptorEvent *self = (DescriptorEvent *)event;
    Openings *openings = openings_of(self, tracked);
    if (openings->open)
        send_census(self, tracked, openings);
    g_hash_table_remove(self->processes, tracked);
}

static void destroy(Event *event) {
    DescriptorEvent *self = (DescriptorEvent *)event;
    tracing_leave();
    g_hash_table_unref(self->processes);
    g_free(self);
}

static Event *create(const EventSetup *setup, GError **error) {
    if (!tracing_join(setup, error))
        return NULL;
    DescriptorEvent *self = g_new(DescriptorEvent, 1);
    *self = (DescriptorEvent){{take, NULL, poll, forget, NULL, destroy, POLL_INTERVAL,
                               tracing_set_enabled, LONGEST_INTERVAL},
                              setup,
                              g_hash_table_new_full(NULL, NULL, NULL, openings_destroy)};
    return &self->event;
}

DEFINE_EVENT(descriptors, EVENT_DESCRIPTORS, UNIT_EVENTS, TRIGGER_SYSCALL, create,
             .needs_chosen_programs = true)
