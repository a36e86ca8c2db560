// The runtime logs RUN_THREAD and STOP_THREAD around each turn of a thread, and GC_START, GC_WORK,
// GC_DONE and GC_END around each collection (rts/Schedule.c, rts/sm/GC.c). Readers expect a
// capability's events in order of time, and its turns and collections never to overlap. Samples
// give neither: each is a guess at the time before it, and exact pauses and markers come by other
// ways. So everything waits here for a moment, and is then sorted and trimmed.
#include "eventlog/capability_events.h"

#define MAX_LANES 1024
// Without a flush, as in an export, so many turns wait at most.
#define MAX_WAITING_TURNS 65536
// Past this, threads are forgotten, and announced again when they next run.
#define MAX_REMEMBERED_THREADS 200000
#define COLLECTOR 0

typedef struct {
    uint64_t start;
    uint64_t end;
    uint32_t capability;
    uint32_t thread; // or COLLECTOR
} Turn;

typedef struct {
    uint64_t time;
    uint16_t capability;
    uint16_t type;
    GBytes *payload;
} WaitingEvent;

typedef struct {
    bool exists;
    uint64_t busy_until;
} Lane;

struct CapabilityEvents {
    EventWriter *events;
    GArray *turns;
    GArray *pauses; // of GcPause
    GArray *waiting;
    GHashTable *threads; // that have been announced
    bool has_exact_pauses;
    Lane lanes[MAX_LANES];
};

CapabilityEvents *capability_events_create(EventWriter *events) {
    CapabilityEvents *self = g_new0(CapabilityEvents, 1);
    self->events = events;
    self->turns = g_array_new(false, false, sizeof(Turn));
    self->pauses = g_array_new(false, false, sizeof(GcPause));
    self->waiting = g_array_new(false, false, sizeof(WaitingEvent));
    self->threads = g_hash_table_new(NULL, NULL);
    self->lanes[0].exists = true; // every log begins with it
    return self;
}

void capability_events_destroy(CapabilityEvents *self) {
    for (guint i = 0; i < self->waiting->len; i++)
        g_bytes_unref(g_array_index(self->waiting, WaitingEvent, i).payload);
    g_array_unref(self->turns);
    g_array_unref(self->pauses);
    g_array_unref(self->waiting);
    g_hash_table_unref(self->threads);
    g_free(self);
}

void capability_events_emit(CapabilityEvents *self, uint32_t capability, uint16_t type,
                            uint64_t time) {
    GByteArray *payload = self->events->payload;
    WaitingEvent event = {time, capability < MAX_LANES ? (uint16_t)capability : NO_BLOCK_CAPABILITY,
                          type, g_bytes_new(payload->data, payload->len)};
    g_array_append_val(self->waiting, event);
    g_byte_array_set_size(payload, 0);
}

void capability_events_add_sample(CapabilityEvents *self, const Sample *sample) {
    bool collects = sample->activity == ACTIVITY_GC;
    if (sample->capability >= MAX_LANES || sample->activity == ACTIVITY_WAITING ||
        (collects ? self->has_exact_pauses : sample->haskell_thread == 0))
        return;
    Turn turn = {sample->time - MIN(sample->weight, sample->time), sample->time, sample->capability,
                 collects ? COLLECTOR : (uint32_t)sample->haskell_thread};
    g_array_append_val(self->turns, turn);
    if (self->turns->len % MAX_WAITING_TURNS == 0)
        capability_events_flush(self, g_array_index(self->turns, Turn, self->turns->len / 2).start);
}

void capability_events_add_pause(CapabilityEvents *self, const GcPause *pause) {
    self->has_exact_pauses = true;
    g_array_append_vals(self->pauses, pause, 1);
}

static void emit_thread_event(CapabilityEvents *self, const Turn *turn, uint16_t type,
                              uint64_t time) {
    append_big_endian(self->events->payload, turn->thread, 4);
    // Samples do not tell why it stopped.
    if (type == EVENT_STOP_THREAD) {
        append_big_endian(self->events->payload, STOP_YIELDING, 2);
        append_big_endian(self->events->payload, 0, 4);
    }
    capability_events_emit(self, turn->capability, type, time);
}

static void place(CapabilityEvents *self, Turn turn) {
    Lane *lane = &self->lanes[turn.capability];
    turn.start = MAX(turn.start, lane->busy_until);
    if (turn.start >= turn.end)
        return;
    lane->busy_until = turn.end;
    if (turn.thread != COLLECTOR) {
        emit_thread_event(self, &turn, EVENT_RUN_THREAD, turn.start);
        emit_thread_event(self, &turn, EVENT_STOP_THREAD, turn.end);
        return;
    }
    capability_events_emit(self, turn.capability, EVENT_GC_START, turn.start);
    capability_events_emit(self, turn.capability, EVENT_GC_WORK, turn.start);
    capability_events_emit(self, turn.capability, EVENT_GC_DONE, turn.end);
    capability_events_emit(self, turn.capability, EVENT_GC_END, turn.end);
}

// ThreadScope counts a collection only if one capability logs these two within it. Of the
// statistics, we know only the generation.
static void place_pause(CapabilityEvents *self, uint32_t capability, const GcPause *pause,
                        bool leads) {
    uint64_t start = MAX(pause->start, self->lanes[capability].busy_until);
    place(self, (Turn){start, pause->end, capability, COLLECTOR});
    if (!leads || start >= pause->end || pause->end - start < 2)
        return;
    capability_events_emit(self, capability, EVENT_GC_SYNC, start + 1);
    GByteArray *payload = self->events->payload;
    append_big_endian(payload, PROCESS_CAPSET, 4);
    append_big_endian(payload, pause->generation < MAX_GENERATIONS ? pause->generation : 0, 2);
    append_bytes(payload, (uint8_t[3 * 8]){0}, 3 * 8); // bytes copied, slop and fragmentation
    append_big_endian(payload, 1, 4);                  // threads
    while (payload->len < GC_STATISTICS_BYTES)
        append_big_endian(payload, 0, 8);
    capability_events_emit(self, capability, EVENT_GC_STATISTICS, start + 1);
}

// Places the turns of one capability, which the first `pause_count` pauses cut into.
static void place_lane(CapabilityEvents *self, uint32_t capability, const Turn *turns, size_t count,
                       size_t pause_count, bool leads) {
    size_t next_pause = 0;
    for (size_t i = 0; i <= count; i++) {
        Turn turn = i < count ? turns[i] : (Turn){UINT64_MAX, UINT64_MAX, capability};
        // The timer is not exact, so one turn's samples leave small gaps.
        while (i + 1 < count && turns[i + 1].thread == turn.thread &&
               turns[i + 1].start <= turn.end + (turns[i + 1].end - turns[i + 1].start) / 2) {
            i++;
            turn.end = MAX(turn.end, turns[i].end);
        }
        for (; next_pause < pause_count; next_pause++) {
            const GcPause *pause = &g_array_index(self->pauses, GcPause, next_pause);
            if (pause->start >= turn.end)
                break;
            place(self, (Turn){turn.start, pause->start, capability, turn.thread});
            place_pause(self, capability, pause, leads);
        }
        place(self, turn);
    }
}

static int compare_turns(const void *left, const void *right) {
    const Turn *a = left;
    const Turn *b = right;
    return a->capability != b->capability ? COMPARE(a->capability, b->capability)
                                          : COMPARE(a->start, b->start);
}

static int compare_events(const void *left, const void *right) {
    const WaitingEvent *a = left;
    const WaitingEvent *b = right;
    return a->capability != b->capability ? COMPARE(a->capability, b->capability)
                                          : COMPARE(a->time, b->time);
}

// Moves the elements that begin by `time` to a new array, in the given order. Both sorts are
// stable.
static GArray *take_due(GArray *from, uint64_t time, GCompareFunc order) {
    g_array_sort(from, compare_leading_key);
    guint count = (guint)count_at_or_below(from, time);
    GArray *due = g_array_new(false, false, g_array_get_element_size(from));
    g_array_append_vals(due, from->data, count);
    g_array_remove_range(from, 0, count);
    g_array_sort(due, order);
    return due;
}

// A pause stops every capability, but is drawn only on those that ran lately, to keep the log
// small.
static void place_turns(CapabilityEvents *self, uint64_t time) {
    g_autoptr(GArray) due = take_due(self->turns, time, compare_turns);
    const Turn *turns = (const Turn *)due->data;
    g_array_sort(self->pauses, compare_leading_key);
    size_t pause_count = count_at_or_below(self->pauses, time);
    if (due->len == 0)
        place_lane(self, 0, NULL, 0, pause_count, true);
    for (size_t first = 0, end = 0; first < due->len; first = end) {
        while (end < due->len && turns[end].capability == turns[first].capability)
            end++;
        place_lane(self, turns[first].capability, turns + first, end - first, pause_count,
                   first == 0);
    }
    g_array_remove_range(self->pauses, 0, (guint)pause_count);
}

// Readers want a capability and a thread announced before use. At time 0, that holds for those that
// sort too.
static void announce(CapabilityEvents *self, const WaitingEvent *event) {
    if (event->capability < MAX_LANES && !self->lanes[event->capability].exists) {
        self->lanes[event->capability].exists = true;
        event_writer_add_capability(self->events, event->capability);
    }
    if (event->type != EVENT_RUN_THREAD)
        return;
    const uint8_t *thread = g_bytes_get_data(event->payload, NULL);
    if (g_hash_table_size(self->threads) > MAX_REMEMBERED_THREADS)
        g_hash_table_remove_all(self->threads);
    if (g_hash_table_add(self->threads, as_key(load_u32(thread)))) {
        append_bytes(self->events->payload, thread, 4);
        event_writer_emit(self->events, EVENT_CREATE_THREAD, 0);
    }
}

void capability_events_flush(CapabilityEvents *self, uint64_t time) {
    place_turns(self, time);
    g_autoptr(GArray) due = take_due(self->waiting, time, compare_events);
    for (guint i = 0; i < due->len; i++)
        announce(self, &g_array_index(due, WaitingEvent, i));
    FOR_EACH_ELEMENT (const WaitingEvent, event, due) {
        append_bytes(self->events->payload, g_bytes_get_data(event->payload, NULL),
                     g_bytes_get_size(event->payload));
        event_writer_emit_on(self->events, event->capability, event->type, event->time);
        g_bytes_unref(event->payload);
    }
}
