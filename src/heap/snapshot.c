// The heap can be copied only between collections, and when each running thread's registers can be
// told. A stop that finds otherwise ends at once, and is tried again. A short pause is spoiled by a
// major collection at any time from its preparation to its end, and then starts over.
#include "heap/snapshot.h"

#include "heap/copy/block_map.h"
#include "heap/copy/copying.h"
#include "heap/copy/short_pause.h"
#include "profile/amounts.h"
#include "rts/live/patience.h"
#include "rts/live/pause_guide.h"

#define PATIENCE (60 * SECOND)
#define START_UP_PATIENCE (2 * SECOND)
#define POLL_INTERVAL (100 * MICROSECOND)
#define LONG_POLL_INTERVAL (2 * MILLISECOND)
#define STOPS_AWAITING_REST 4
#define STOPS_BEFORE_INSISTING 12
#define STOPS_BETWEEN_PREPARATIONS 16
#define SHORT_PAUSE_TRIES 4
#define MOST_SPOILED_COPIES 16
#define WALK_TRIES 3
#define SLOW_BYTES_PER_NANOSECOND 2 // at which a full stop is expected to copy

typedef struct {
    const HeapTarget *target;
    const SnapshotOptions *options;
    HeapSnapshot *snapshot;
    const char *name;
    Runtime runtime;
    RuntimeGuide guide;
    Patience patience;
    unsigned spoiled; // short pauses
    HeapCopy *copy;
    bool insists;
    CopyOutcome outcome;
} Taker;

static bool fail_as_gone(const Taker *taker, GError **error) {
    if (taker->target->source->core_path)
        return fail(error,
                    "%s does not hold the whole heap; dump it again, with no limit on its size",
                    taker->name);
    return fail_as(error, ERROR_UNAVAILABLE,
                   "%s ended while its heap was being read; use 'ghc-spy record -e heap' to follow "
                   "a program to its end",
                   taker->name);
}

static bool wait_to_retry(const Taker *taker, uint64_t longest, GError **error) {
    return runtime_is_alive(&taker->runtime, &taker->target->source->memory)
               ? patience_wait(&taker->patience, longest, error)
               : fail_as_gone(taker, error);
}

static bool find_runtime(Taker *taker, GError **error) {
    const HeapTarget *target = taker->target;
    Patience brief = {target->source, NULL, clock_now(), START_UP_PATIENCE,
                      taker->options->is_cancelled};
    if (!patience_find_runtime(&brief, &target->file, &taker->runtime, error)) {
        if (memory_word(&target->source->memory, target->file.variables.start, &(uint64_t){0}) &&
            process_source_check(target->source, NULL))
            return false;
        g_clear_error(error);
        return fail_as_gone(taker, error);
    }
    threads_find_spare_lists(&taker->runtime, &target->source->memory);
    if (!process_source_is_frozen(taker->target->source))
        runtime_guide_init(&taker->guide, taker->target->source->process->pid, &taker->runtime,
                           STOP_AT_REST);
    return true;
}

// A short pause can be prepared only between major collections. A program that starts the next
// before we have seen the last one end leaves no time for that, and each counts as a spoiled try.
static bool await_end_of_major_collection(Taker *taker, GError **error) {
    const Memory *memory = &taker->target->source->memory;
    uint32_t oldest = taker->runtime.generation_count - 1;
    uint32_t before = runtime_collections(&taker->runtime, memory, oldest);
    while (gc_is_collecting(&taker->runtime, memory, oldest)) {
        uint32_t now = runtime_collections(&taker->runtime, memory, oldest);
        taker->spoiled += MIN(now - before, SHORT_PAUSE_TRIES);
        if (now != before && taker->spoiled >= SHORT_PAUSE_TRIES)
            break;
        before = now;
        if (!wait_to_retry(taker, LONG_POLL_INTERVAL, error))
            return false;
    }
    return true;
}

static bool create_copy(Taker *taker, GError **error) {
    Room room = room_measure();
    uint64_t needed;
    taker->snapshot->allowance = room.bytes;
    taker->copy =
        heap_copy_create(taker->target, &taker->runtime, &taker->snapshot->allowance, &needed);
    if (!taker->copy && needed == 0)
        return fail_as_gone(taker, error);
    if (!taker->copy && needed <= room.bytes)
        return fail(error,
                    "there is no address space for a copy of the heap of %s; raise 'ulimit -v'",
                    taker->name);
    if (!taker->copy)
        return fail(error,
                    "a copy of the heap of %s needs %s, and %s has only %s to spare; give ghc-spy "
                    "more memory, or dump a core with gcore and read it elsewhere with --core",
                    taker->name, spell_bytes(needed).text, room.limit,
                    spell_bytes(room.bytes).text);
    return true;
}

// NULL if a short pause will do.
static const char *full_stop_reason(const Taker *taker) {
    uint64_t budget = taker->options->max_pause ? taker->options->max_pause : DEFAULT_MAX_PAUSE;
    if (taker->target->source->core_path)
        return "it is a core";
    if (taker->options->wants_full_stop)
        return "that was asked for";
    if (taker->copy->is_nonmoving)
        return "the non-moving collector reuses old space at any time";
    if (taker->runtime.generation_count == 1)
        return "with -G1 every collection moves everything";
    if (block_map_totals(taker->copy).old_bytes <= taker->copy->quick_bytes)
        return "the heap is small";
    if (taker->spoiled >= SHORT_PAUSE_TRIES &&
        block_map_totals(taker->copy).copied_bytes / SLOW_BYTES_PER_NANOSECOND < budget)
        return "major collections came too often for a short pause";
    return NULL;
}

static void copy_in_pause(const Pause *pause, void *context) {
    Taker *taker = context;
    taker->snapshot->time = clock_now();
    taker->outcome = heap_copy_take(taker->copy, pause, taker->insists);
}

static bool stop_once(Taker *taker, GError **error) {
    HeapSnapshot *snapshot = taker->snapshot;
    uint64_t length = 0;
    g_autoptr(GError) refusal = NULL;
    PauseOutcome outcome =
        process_source_pause(taker->target->source, &taker->guide.guide, taker->options->max_pause,
                             copy_in_pause, taker, &length, &refusal);
    snapshot->pause += length;
    snapshot->longest_pause = MAX(snapshot->longest_pause, length);
    snapshot->stops += !snapshot->is_of_core;
    if (outcome == PAUSE_GONE || (outcome == PAUSE_DONE && taker->outcome == COPY_UNREADABLE))
        return fail_as_gone(taker, error);
    return outcome == PAUSE_DONE ||
           fail_as(error, outcome == PAUSE_OVER_BUDGET ? ERROR_UNAVAILABLE : ERROR_FAILED, "%s",
                   refusal->message);
}

// Leaves COPY_DONE or COPY_OUTDATED in `taker->outcome`.
static bool fill_copy(Taker *taker, GError **error) {
    bool is_short = !taker->snapshot->full_stop_reason;
    bool stands_still = process_source_is_frozen(taker->target->source);
    if (!is_short && !stands_still)
        block_map_touch(taker->copy);
    for (unsigned stops = 0;; stops++) {
        taker->outcome = COPY_OUTDATED;
        if (is_short && stops % STOPS_BETWEEN_PREPARATIONS == 0 &&
            !short_pause_prepare(taker->copy))
            return true;
        if (is_short && !short_pause_is_valid(taker->copy, &taker->target->source->memory))
            return true;
        taker->insists = stands_still || stops >= STOPS_BEFORE_INSISTING;
        // A thread that is inside the runtime or in an unsafe call may be there at every stop.
        if (stops == STOPS_AWAITING_REST)
            taker->guide.moment = STOP_BETWEEN_COLLECTIONS;
        if (!stop_once(taker, error))
            return false;
        if (taker->outcome == COPY_DONE && is_short)
            taker->outcome = short_pause_prove(taker->copy);
        if (taker->outcome != COPY_TOO_EARLY)
            return true;
        if (!wait_to_retry(taker, POLL_INTERVAL * (2 + MIN(stops, 200)), error))
            return false;
    }
}

// Each try may read gigabytes, so they are limited in number as well as in time.
static bool copy_heap(Taker *taker, GError **error) {
    for (;; taker->spoiled++) {
        g_clear_pointer(&taker->copy, heap_copy_destroy);
        if (!find_runtime(taker, error) || !await_end_of_major_collection(taker, error) ||
            !create_copy(taker, error))
            return false;
        taker->snapshot->full_stop_reason = full_stop_reason(taker);
        if (!fill_copy(taker, error))
            return false;
        if (taker->outcome == COPY_DONE)
            return true;
        if (!wait_to_retry(taker, 0, error))
            return false;
        if (taker->spoiled + 1 >= MOST_SPOILED_COPIES)
            return fail_as(error, ERROR_UNAVAILABLE,
                           "the heap of %s moved or grew during each of %d tries to copy it; allow "
                           "a longer stop with --max-pause, or try again later",
                           taker->name, MOST_SPOILED_COPIES);
    }
}

static const char *find_doubt(const HeapCopy *copy, const LiveHeap *live) {
    if (live->is_cut_short)
        return "the walk could not be finished, for lack of memory or because the heap is damaged";
    if (live->totals.unfollowed > 0)
        return "some pointers could not be followed";
    if (!copy->variables.stable_table)
        return "the table of stable pointers was not found";
    if (copy->running.has_lost_thread)
        return "the registers of a running thread were not found";
    return NULL;
}

static uint64_t lap(uint64_t *since) {
    uint64_t before = *since;
    *since = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return *since - before;
}

// A bad pointer is most often the trace of an unlucky instant, such as a closure that was locked.
static bool take(Taker *taker, GError **error) {
    HeapSnapshot *snapshot = taker->snapshot;
    uint64_t since = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (int tries = 1;; tries++) {
        if (!copy_heap(taker, error))
            return false;
        snapshot->parts = memory_parts_measure(taker->copy);
        snapshot->copy_time += lap(&since);
        live_heap_find(taker->copy, snapshot->paths, &snapshot->allowance,
                       taker->options->is_cancelled, &snapshot->live);
        snapshot->walk_time += lap(&since);
        snapshot->doubt = find_doubt(taker->copy, &snapshot->live);
        if (snapshot->doubt && !runtime_is_alive(&taker->runtime, &taker->target->source->memory))
            return fail_as_gone(taker, error);
        if (snapshot->live.totals.unfollowed == 0 || snapshot->live.is_cut_short ||
            tries == WALK_TRIES || process_source_is_frozen(taker->target->source))
            break;
        live_heap_clear(&snapshot->live, &snapshot->allowance);
    }
    memory_parts_take_out_live(&snapshot->parts, &snapshot->live.totals);
    g_clear_pointer(&taker->copy, heap_copy_destroy);
    snapshot->allowance = room_measure().bytes;
    live_heap_find_dominators(&snapshot->live, &snapshot->allowance);
    snapshot->dominator_time = lap(&since);
    return true;
}

HeapSnapshot *heap_snapshot_take(const HeapTarget *target, const SnapshotOptions *options,
                                 GError **error) {
    g_autoptr(HeapSnapshot) snapshot = g_new0(HeapSnapshot, 1);
    snapshot->paths = options->paths;
    snapshot->is_of_core = target->source->core_path;
    Taker taker = {
        target, options, snapshot, target->source->name,
        .patience = {target->source, "the heap", clock_now(), PATIENCE, options->is_cancelled}};
    bool is_taken = take(&taker, error);
    heap_copy_destroy(taker.copy);
    return is_taken ? g_steal_pointer(&snapshot) : NULL;
}

void heap_snapshot_destroy(HeapSnapshot *snapshot) {
    if (!snapshot)
        return;
    live_heap_clear(&snapshot->live, &snapshot->allowance);
    g_free(snapshot);
}
