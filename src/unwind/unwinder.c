#include "unwind/unwinder.h"

#include "unwind/native.h"
#include "unwind/stg.h"

typedef struct {
    const Walk *walk;
    NativeCursor cursor;
    size_t next_thread;
    Unwound result;
} Join;

// One past the outermost of the C frames from `first` on that passes `test`, or 0.
static size_t outermost(const SiteStack *stack, size_t first, bool (*test)(const Site *)) {
    for (size_t i = stack->depth; i > first; i--) {
        if (test(stack->sites[i - 1]))
            return i;
    }
    return 0;
}

static bool is_collector(const Site *site) {
    return site->is_collector;
}

static bool is_scheduler(const Site *site) {
    return site->is_scheduler;
}

static bool is_runtime(const Site *site) {
    return site->in_runtime;
}

static void root_at(Join *join, size_t depth, const char *marker, Activity activity) {
    join->walk->stack->depth = depth;
    walk_push_pseudo(join->walk, marker);
    join->result.activity = activity;
}

// The interpreter keeps Sp in whichever register the compiler chose, and its stack checks leave
// others pointing at dead frames. Past the saved Sp it has pushed only frames of its own.
static uint64_t interpreter_sp(const Join *join, const SnapshotThread *thread) {
    uint64_t lowest = UINT64_MAX;
    for (int i = 0; i < REGISTER_PC; i++) {
        uint64_t value = join->cursor.registers.values[i];
        if (value > thread->chunk + CHUNK_SP_LIMIT + PROFILING_HEADER_BYTES && value < lowest &&
            value % WORD == 0 && snapshot_view_from(join->walk->view, value).size > 0)
            lowest = value;
    }
    return MAX(lowest, stg_saved_sp(join->walk, thread));
}

static void join_haskell_thread(Join *join, NativeEnd reached) {
    const Walk *walk = join->walk;
    const uint64_t *registers = join->cursor.registers.values;
    Site *leaf = reached == REACHED_INTERPRETER
                     ? image_cache_pseudo_site(walk->images, PSEUDO_INTERPRETED)
                     : image_cache_find(walk->images, walk->map, registers[REGISTER_PC], SITE_STG);
    if (!leaf)
        leaf = image_cache_pseudo_site(walk->images, PSEUDO_UNKNOWN_CODE);
    // A thread that has just finished, or is between two states of a safe call.
    if (join->next_thread == walk->view->thread_count) {
        site_stack_push(walk->stack, leaf);
        if (leaf->in_runtime)
            root_at(join, walk->stack->depth, PSEUDO_RUNTIME, ACTIVITY_RUNTIME);
        else
            join->result.status = STACK_BROKEN;
        return;
    }
    const SnapshotThread *thread = &walk->view->snapshot->threads[join->next_thread++];
    if (!join->result.thread)
        join->result.thread = thread;
    uint64_t sp = reached == REACHED_INTERPRETER ? interpreter_sp(join, thread) : registers[STG_SP];
    join->result.status = stg_unwind(walk, thread, leaf, sp);
}

static StackStatus status_of(NativeEnd end) {
    if (end == REACHED_START)
        return STACK_WHOLE;
    return end == RAN_OUT ? STACK_TRUNCATED : STACK_BROKEN;
}

// Walks the innermost C frames. Returns whether Haskell code called them.
static bool walk_innermost(Join *join, NativeEnd *end) {
    const Walk *walk = join->walk;
    *end = native_unwind(walk, &join->cursor);
    size_t collector = outermost(walk->stack, 0, is_collector);
    size_t runtime = outermost(walk->stack, 0, is_runtime);
    if (collector) {
        root_at(join, collector, PSEUDO_GC, ACTIVITY_GC);
        return false;
    }
    if (walk->stack->depth > 0)
        join->result.activity = runtime ? ACTIVITY_RUNTIME : ACTIVITY_FOREIGN;
    // The scheduler has yet to run the current thread, or is done with it.
    if (outermost(walk->stack, 0, is_scheduler) && walk->view->thread_count > 0 &&
        walk->view->snapshot->threads[0].is_running)
        join->next_thread++;
    if (*end == REACHED_HASKELL || *end == REACHED_INTERPRETER) {
        if (join->next_thread < walk->view->thread_count || !runtime)
            return true;
    } else if (!runtime) {
        join->result.status = status_of(*end);
        return false;
    }
    root_at(join, runtime, PSEUDO_RUNTIME, ACTIVITY_RUNTIME);
    return false;
}

// Each further thread called the C code that called back into Haskell.
static void join_outer_threads(Join *join, NativeEnd end) {
    const Walk *walk = join->walk;
    while (join->result.status == STACK_WHOLE && join->next_thread < walk->view->thread_count) {
        end = native_leave_haskell(walk, &join->cursor, end) ? native_unwind(walk, &join->cursor)
                                                             : LOST_THE_WAY;
        if (end == REACHED_HASKELL || end == REACHED_INTERPRETER)
            join_haskell_thread(join, end);
        else
            join->result.status = end == RAN_OUT ? STACK_TRUNCATED : STACK_BROKEN;
    }
}

Unwound unwind_snapshot(const Walk *walk) {
    const Snapshot *snapshot = walk->view->snapshot;
    Join join = {walk, .result = {STACK_WHOLE, ACTIVITY_HASKELL}};
    memcpy(join.cursor.registers.values, snapshot->registers, sizeof snapshot->registers);
    walk->stack->depth = 0;

    NativeEnd end = REACHED_HASKELL;
    if (!(snapshot->flags & SNAPSHOT_HAS_REGISTERS)) {
        join.result.thread = walk->view->thread_count > 0 ? &snapshot->threads[0] : NULL;
        if (join.result.thread)
            join.result.status = stg_unwind(walk, join.result.thread, NULL, 0);
    } else if (snapshot->flags & SNAPSHOT_IN_HASKELL || walk_innermost(&join, &end)) {
        join_haskell_thread(&join, end);
        join_outer_threads(&join, end);
    }
    if (join.result.status != STACK_WHOLE)
        walk_push_pseudo(walk,
                         join.result.status == STACK_BROKEN ? PSEUDO_BROKEN : PSEUDO_TRUNCATED);
    return join.result;
}
