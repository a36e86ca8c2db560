#include "analysis/threads/idle_threads.h"

#include "analysis/query/own_code.h"
#include "analysis/threads/waiting_place.h"
#include "profile/amounts.h"
#include "profile/io_frames.h"
#include "profile/lock_tag.h"
#include "profile/tally.h"
#include "profile/wait_frames.h"

#define FRAME_LISTENING FRAME_WAITING_PREFIX PEER_NAME_LISTENER "]"
#define FRAME_CLIENT FRAME_WAITING_PREFIX PEER_NAME_CLIENT "]"
#define PARKED_PERCENT 97
#define PRESENT_PERCENT 80 // of the time that the longest-lived thread of its process has
#define AWAITED_PERCENT 20 // likewise
#define PLACES_NAMED 3

typedef struct {
    const SampledProcess *process;
    uint64_t time;
    uint64_t parked;   // in a delay, or on an MVar or a TVar that nobody is known to hold
    uint64_t awaiting; // the part of that on an MVar or a TVar
    bool has_own_code; // or code with no name, which may be that
    bool has_client;
    Text start; // its outermost function, if that is the program's own
} ThreadLife;

typedef struct {
    uint64_t longest_life;
    uint64_t awaiting; // of its threads that are at work on something
    bool is_server;
} ProcessLife;

struct IdleThreads {
    const Source *source;
    GHashTable *packages;
    GHashTable *threads;   // ThreadLife
    GHashTable *processes; // ProcessLife
    GHashTable *starts;    // a tally of how many threads have each
    GHashTable *places;    // a tally of what was left out
    uint64_t left_out;
    StackConsumer consumer;
};

static void *key_of(const Sample *sample) {
    return as_key((uint64_t)sample->process->id << 32 | (uint32_t)sample->haskell_thread);
}

static bool ends_in(const Sample *sample, const char *name) {
    return sample->depth > 0 &&
           g_strcmp0(sample->stack[sample->depth - 1]->frames->name, name) == 0;
}

static bool is_parked(const Sample *sample) {
    static const char *const reasons[] = {FRAME_WAITING_DELAY, FRAME_WAITING_MVAR,
                                          FRAME_WAITING_STM, FRAME_WAITING_UNKNOWN, NULL};
    LockTag tag = lock_tag_unpack(sample->waits_for);
    return g_strv_contains(reasons, or_empty(sample_wait_reason(sample))) &&
           tag.holding == HELD_BY_UNKNOWN;
}

static void note_sample(void *context, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    IdleThreads *idle = context;
    ThreadLife *thread = table_slot(idle->threads, key_of(sample), sizeof *thread);
    ProcessLife *process = table_slot(idle->processes, sample->process, sizeof *process);
    process->is_server |= ends_in(sample, FRAME_LISTENING);
    thread->has_client |= ends_in(sample, FRAME_CLIENT);
    thread->process = sample->process;
    thread->time += sample->weight;
    thread->awaiting +=
        is_parked(sample) && !ends_in(sample, FRAME_WAITING_DELAY) ? sample->weight : 0;
    // On a busy machine a timer that wakes must wait for a CPU.
    thread->parked += is_parked(sample) || ends_in(sample, FRAME_RUNNABLE) ? sample->weight : 0;
    if (sample->haskell_thread)
        process->longest_life = MAX(process->longest_life, thread->time);
    const Frame *outermost = NULL;
    for (size_t i = 0; i < stack->depth; i++) {
        const Frame *frame = stack->frames[i].frame;
        if (frame->kind != FRAME_HASKELL || frame_is_plumbing(frame))
            continue;
        outermost = outermost ? outermost : frame;
        thread->has_own_code |= frame_is_own(idle->packages, frame) || !frame->package;
    }
    if (!thread->start && outermost && frame_is_own(idle->packages, outermost))
        tally_add(idle->starts, thread->start = outermost->name, 1);
}

static bool is_always_parked(const IdleThreads *idle, const ThreadLife *thread) {
    const ProcessLife *process = g_hash_table_lookup(idle->processes, thread->process);
    return !thread->has_client && percent_of(thread->parked, thread->time) >= PARKED_PERCENT &&
           percent_of(thread->time, process->longest_life) >= PRESENT_PERCENT;
}

// Whether the program has started it, and no other like it.
static bool is_single(const IdleThreads *idle, const ThreadLife *thread) {
    return thread->start && tally_of(idle->starts, thread->start) == 1;
}

IdleThreads *idle_threads_find(const Source *source) {
    IdleThreads *idle = g_new(IdleThreads, 1);
    *idle = (IdleThreads){source,
                          own_packages_of(source->recording),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          tally_create(),
                          tally_create()};
    source_replay_charged(source, (StackConsumer){idle, note_sample});
    FOR_EACH_VALUE (const ThreadLife *, thread, idle->threads) {
        ProcessLife *process = g_hash_table_lookup(idle->processes, thread->process);
        if (thread->has_own_code && !(is_always_parked(idle, thread) && is_single(idle, thread)))
            process->awaiting += thread->awaiting;
    }
    return idle;
}

void idle_threads_destroy(IdleThreads *idle) {
    g_hash_table_unref(idle->packages);
    g_hash_table_unref(idle->threads);
    g_hash_table_unref(idle->processes);
    g_hash_table_unref(idle->starts);
    g_hash_table_unref(idle->places);
    g_free(idle);
}

// A thread that is parked from start to end is a library's timer if it has none of the program's
// code. With such code it may be what the program hangs in, except in a server, where people wait
// for requests: there a single one is idle, unless others wait for what it may be doing.
static bool is_idle(const IdleThreads *idle, const Sample *sample, const ShownStack *stack) {
    if (ends_in(sample, FRAME_LISTENING) ||
        (ends_in(sample, FRAME_CLIENT) && !own_place(idle->packages, stack)))
        return true;
    const ThreadLife *thread = g_hash_table_lookup(idle->threads, key_of(sample));
    const ProcessLife *process = g_hash_table_lookup(idle->processes, sample->process);
    if (!thread || !is_parked(sample) || !is_always_parked(idle, thread))
        return false;
    return !thread->has_own_code ||
           (process->is_server && is_single(idle, thread) &&
            percent_of(process->awaiting, process->longest_life) < AWAITED_PERCENT);
}

static void pass_on(void *context, const Sample *sample, const ShownStack *stack,
                    size_t root_count) {
    IdleThreads *idle = context;
    if (!is_idle(idle, sample, stack)) {
        idle->consumer.take(idle->consumer.context, sample, stack, root_count);
        return;
    }
    const Frame *leaf = stack->frames[stack->depth - 1].frame;
    const Frame *place = own_waiting_place(idle->packages, stack);
    bool is_of_peer = ends_in(sample, FRAME_LISTENING) || ends_in(sample, FRAME_CLIENT);
    tally_add(idle->places, (is_of_peer || !place ? leaf : place)->name, sample->weight);
    idle->left_out += sample->weight;
}

void idle_threads_replay_others(IdleThreads *idle, StackConsumer consumer) {
    idle->consumer = consumer;
    source_replay_charged(idle->source, (StackConsumer){idle, pass_on});
}

char *idle_threads_describe(IdleThreads *idle) {
    if (idle->left_out == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Left out: %s that nobody seems to wait for, in",
                    spell_time(idle->left_out).text);
    for (int i = 0; i < PLACES_NAMED && g_hash_table_size(idle->places) > 0; i++) {
        Text place = tally_heaviest(idle->places, NULL);
        g_string_append_printf(text, "%s %s", i ? "," : "", or_empty(place));
        g_hash_table_remove(idle->places, place);
    }
    g_string_append(text, g_hash_table_size(idle->places) ? " and more." : ".");
    return g_string_free(text, false);
}
