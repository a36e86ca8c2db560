// -e exceptions: each exception is one sample, with the stack at which it was first raised.
//
// Whether it is caught in the end is known only after the handlers that merely pass it on have run.
// So each thread's latest exception is held back for a moment, and follows its rethrows.
//
// An asynchronous exception is counted when it reaches its target, which may be later than the
// call of throwTo, or never. The thrower's stack waits under the target's id until then.
#include "events/probe_event.h"

#include "base/clock.h"
#include "base/log.h"
#include "events/exceptions/exception_path.h"
#include "events/exceptions/exception_type.h"
#include "events/exceptions/type_filter.h"
#include "events/occurrence.h"
#include "profile/fold.h"
#include "profile/probe_frames.h"

#define HELD_FOR SECOND
// A handler that takes longer than this to pass an exception on makes it count twice.
#define REMEMBERED_FOR (60 * SECOND)
#define MAX_REMEMBERED_THREADS 20000
#define SWEEP_INTERVAL (200 * MILLISECOND)
#define MAX_PRINTED_FRAMES 40

typedef struct {
    uint64_t time; // of the latest of what follows
    Capture *thrower;
    const char *type; // NULL if it is not known
    RaisePlace place;
    Occurrence *first; // the first raise, if it is recent
    bool is_unsent;
} ThreadThrows;

typedef struct {
    ClosureGraph *graph;
    GHashTable *threads; // ThreadThrows by id
} ProcessThrows;

typedef struct {
    ProbeEvent probes;
    TypeFilter *filter;
    GHashTable *processes; // ProcessThrows by TrackedProcess
    uint64_t next_sweep;
    Occurrence *fatal; // the last that ended a program
    const char *fatal_type;
    Text fatal_process;
} ExceptionsEvent;

static void thread_throws_destroy(void *pointer) {
    ThreadThrows *thread = pointer;
    capture_destroy(thread->thrower);
    occurrence_unref(thread->first);
    g_free(thread);
}

static void process_throws_destroy(void *pointer) {
    ProcessThrows *process = pointer;
    closure_graph_destroy(process->graph);
    g_hash_table_unref(process->threads);
    g_free(process);
}

static bool find(const EventSetup *setup, const GPtrArray *files, GArray *points, GError **error) {
    static const RuntimePoint wanted[] = {
        {"raiseExceptionHelper", PROBE_RAISE, BREAK_AT_ENTRY},
        {"raiseAsync", PROBE_RAISE_ASYNC, BREAK_AT_ENTRY},
        {"throwTo", PROBE_THROW_TO, BREAK_AT_ENTRY},
        {0},
    };
    return probe_points_add_runtime(points, setup->emitter->builder.symbolizer, files, wanted,
                                    error);
}

static ProcessThrows *process_throws(ExceptionsEvent *self, TrackedProcess *tracked, CodeMap *map) {
    ProcessThrows *process = g_hash_table_lookup(self->processes, tracked);
    if (!process) {
        process = g_new(ProcessThrows, 1);
        *process =
            (ProcessThrows){NULL, g_hash_table_new_full(NULL, NULL, NULL, thread_throws_destroy)};
        g_hash_table_insert(self->processes, tracked, process);
    }
    if (!process->graph || closure_graph_map(process->graph) != map) {
        closure_graph_destroy(process->graph);
        process->graph = closure_graph_create(symbolizer_images(self->probes.symbolizer), map,
                                              tracked->runtime_file.layout);
    }
    return process;
}

static ThreadThrows *thread_throws(ProcessThrows *process, uint64_t id, uint64_t time) {
    ThreadThrows *thread = g_hash_table_lookup(process->threads, as_key(id));
    if (!thread) {
        thread = g_new0(ThreadThrows, 1);
        g_hash_table_insert(process->threads, as_key(id), thread);
    }
    thread->time = time;
    return thread;
}

static void release(ExceptionsEvent *self, const TrackedProcess *tracked, ThreadThrows *thread) {
    if (thread->is_unsent)
        occurrence_send(thread->first, self->probes.setup, tracked);
    thread->is_unsent = false;
    g_clear_pointer(&thread->first, occurrence_unref);
}

static void set_type(Occurrence *raise, const char *type) {
    g_autofree char *frame =
        g_strconcat(FRAME_THROWS_PREFIX, type ? type : UNKNOWN_EXCEPTION_TYPE, "]", NULL);
    raise->leaves[1] = g_intern_string(frame);
}

static void note_uncaught(ExceptionsEvent *self, const TrackedProcess *tracked,
                          ThreadThrows *thread, Occurrence *raise, bool is_bound) {
    const Snapshot *snapshot = raise->capture->snapshot;
    // An exception from another thread is raised on whichever OS thread has the capability.
    bool is_main =
        is_bound && (thread->place.is_bare || (!raise->root && snapshot->tid == snapshot->pid));
    // These are how a program asks to exit, and how killThread ends a thread. The last handler
    // expects them.
    if (g_strcmp0(thread->type, is_main ? "ExitCode" : "AsyncException") == 0)
        return;
    Occurrence *first = thread->first ? thread->first : raise;
    first->leaves[0] = FRAME_UNCAUGHT;
    if (!is_main)
        return;
    occurrence_unref(self->fatal);
    self->fatal = occurrence_ref(first);
    self->fatal_type = thread->type;
    text_replace(&self->fatal_process, text_ref(tracked->sampled.name));
}

static void begin_exception(ExceptionsEvent *self, TrackedProcess *tracked, ThreadThrows *thread,
                            Occurrence *raise, const char *type) {
    release(self, tracked, thread);
    thread->type = type;
    thread->first = occurrence_ref(raise);
    thread->is_unsent = type_filter_admits(self->filter, type ? type : UNKNOWN_EXCEPTION_TYPE);
}

static void take(Event *event, TrackedProcess *tracked, Capture *capture) {
    ExceptionsEvent *self = (ExceptionsEvent *)event;
    const ProbeEvent *probes = &self->probes;
    ProcessThrows *process = process_throws(self, tracked, capture->map);
    uint64_t time = capture->snapshot->time;
    if (snapshot_region(capture->snapshot, REGION_ThrowToHit).bytes.data) {
        ThreadThrows *target =
            thread_throws(process, SNAPSHOT_GET(capture->snapshot, ThrowToHit).target, time);
        capture_destroy(target->thrower);
        target->thrower = capture_ref(capture);
        return;
    }
    SampleBuilder *builder = &probes->setup->emitter->builder;
    Sample sample = emitter_build(probes->setup->emitter, tracked, capture->snapshot, capture->map);
    ThreadThrows *thread = thread_throws(process, sample.haskell_thread, time);
    RaiseHit hit = SNAPSHOT_GET(capture->snapshot, RaiseHit);
    RaisePlace place = raise_place_of(&builder->sites, hit.is_asynchronous);
    Memory heap = snapshot_view_memory(&builder->view);
    const char *type = exception_type(process->graph, &heap, hit.exception);
    g_autoptr(Occurrence) raise = occurrence_create(capture);
    raise->callees = probes->callees;
    set_type(raise, type);
    if (hit.is_asynchronous) {
        raise->root = FRAME_THROWN_TO;
        raise->thrower = g_steal_pointer(&thread->thrower);
    } else {
        // A throw is a tail call, so the thrower has no frame. But the thunk's code is mostly its
        // own.
        GraphObject value = closure_graph_object(process->graph, &heap, hit.exception);
        raise->last_code = type_is_thunk(value.type) ? value.code : 0;
    }
    if (hit.is_asynchronous || (type && thread->type && type != thread->type) ||
        !raise_is_rethrow(&thread->place, &place, hit.is_masked,
                          tracked->runtime_file.layout.catch_annotates)) {
        begin_exception(self, tracked, thread, raise, type);
    } else if (type && !thread->type && thread->is_unsent) {
        thread->type = type; // a handler has evaluated it
        set_type(thread->first, type);
    }
    thread->place = place;
    if (place.is_uncaught)
        note_uncaught(self, tracked, thread, raise, hit.is_bound);
}

static void sweep(ExceptionsEvent *self, const TrackedProcess *tracked, ProcessThrows *process,
                  uint64_t now) {
    bool is_crowded = g_hash_table_size(process->threads) > MAX_REMEMBERED_THREADS;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, process->threads);
    for (ThreadThrows *thread; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);) {
        if (thread->time + HELD_FOR > now)
            continue;
        release(self, tracked, thread);
        if (is_crowded || now - thread->time > REMEMBERED_FOR)
            g_hash_table_iter_remove(&iterator);
    }
}

static void update(Event *event) {
    ExceptionsEvent *self = (ExceptionsEvent *)event;
    probe_event_update(event);
    if (clock_until(self->next_sweep) > 0)
        return;
    self->next_sweep = clock_now() + SWEEP_INTERVAL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->processes);
    for (void *tracked, *process; g_hash_table_iter_next(&iterator, &tracked, &process);)
        sweep(self, tracked, process, self->probes.setup->emitter->delivered_until);
}

static void forget(Event *event, TrackedProcess *tracked) {
    ExceptionsEvent *self = (ExceptionsEvent *)event;
    ProcessThrows *process = g_hash_table_lookup(self->processes, tracked);
    if (process)
        sweep(self, tracked, process, UINT64_MAX);
    g_hash_table_remove(self->processes, tracked);
    probe_event_forget(event, tracked);
}

// Only now, since names may be found until the end.
static void print_fatal(const ExceptionsEvent *self) {
    Occurrence bare = *self->fatal;
    bare.leaves[0] = bare.leaves[1] = NULL;
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    Sample sample =
        occurrence_sample(&bare, &self->probes.setup->emitter->builder, (Memory){0}, locations);
    g_auto(ShownStack) stack = {0};
    fold_sample(&sample, &(FoldRules){0}, &stack);
    log_notice(
        "%s was ended by an uncaught exception (%s), thrown at:", or_empty(self->fatal_process),
        self->fatal_type ? self->fatal_type : UNKNOWN_EXCEPTION_TYPE);
    bool has_haskell = false;
    for (size_t i = 0; i < MIN(stack.depth, MAX_PRINTED_FRAMES); i++) {
        const Frame *frame = stack.frames[stack.depth - 1 - i].frame;
        g_autofree char *position = frame_source_position(frame);
        has_haskell |= frame->kind == FRAME_HASKELL;
        if (g_strcmp0(frame->name, FRAME_THROWN_TO) == 0)
            log_notice(i + 1 < stack.depth ? "  by another thread, at:" : "  by the runtime");
        else
            log_notice("    %s%s%s%s", or_empty(frame->name),
                       frame->is_inferred ? INFERRED_MARK : "", position ? "  " : "",
                       or_empty(position));
    }
    if (!has_haskell)
        log_notice("  That was the last action of main, and tail calls leave no frames.");
    if (stack.depth > MAX_PRINTED_FRAMES)
        log_notice("    and %zu more callers", stack.depth - MAX_PRINTED_FRAMES);
}

static void destroy(Event *event) {
    ExceptionsEvent *self = (ExceptionsEvent *)event;
    g_autofree char *unmatched = type_filter_describe_unmatched(self->filter);
    if (unmatched)
        log_notice("%s", unmatched);
    if (self->fatal)
        print_fatal(self);
    else if (self->probes.has_missed_an_end)
        log_notice("the program ended while the probe was off, so an exception that ended it would "
                   "not have been seen; raise --probe-budget");
    occurrence_unref(self->fatal);
    text_unref(self->fatal_process);
    g_hash_table_unref(self->processes);
    type_filter_destroy(self->filter);
    probe_event_destroy(event);
}

static Event *create(const EventSetup *setup, GError **error) {
    static const ProbeType type = {find, .groups = {"exceptions", "asynchronous exceptions"}};
    ExceptionsEvent *self = g_new0(ExceptionsEvent, 1);
    self->probes.event = (Event){take, .forget = forget, .update = update, .destroy = destroy};
    self->filter = type_filter_create(setup->request->argument);
    self->processes = g_hash_table_new_full(NULL, NULL, NULL, process_throws_destroy);
    return probe_event_start(&self->probes, setup, &type, error);
}

DEFINE_EVENT(exceptions, EVENT_EXCEPTIONS, UNIT_EVENTS, TRIGGER_PROBE, create,
             .needs_chosen_programs = true, .argument = "TYPE")
