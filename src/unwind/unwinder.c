// One OS thread may hold several layers: C that Haskell called, that Haskell thread, the C that
// called back into it, and so on. This walks them from the inside out, turning from the C walker to
// the Haskell one at each boundary.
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

static void end_with(Join *join, WalkEnd end) {
    join->result.status = end.status;
    join->result.broken_reason = end.reason;
}

static void root_at(Join *join, size_t depth, const char *name, Activity activity) {
    join->walk->stack->depth = depth;
    walk_push_pseudo(join->walk, name);
    join->result.activity = activity;
}

// The interpreter keeps Sp in whichever register the compiler chose, and its stack checks leave
// others pointing at dead frames. Past the saved Sp it has pushed only frames of its own.
static uint64_t interpreter_sp(const Join *join, const SnapshotThread *thread) {
    uint64_t lowest = UINT64_MAX;
    for (int i = 0; i < REGISTER_COUNT; i++) {
        uint64_t value = join->cursor.registers.values[i];
        if (value > thread->chunk + CHUNK_SP_LIMIT + PROFILING_HEADER_BYTES && value < lowest &&
            value % WORD == 0 && snapshot_view_from(join->walk->view, value).size > 0)
            lowest = value;
    }
    return MAX(lowest, stg_saved_sp(join->walk, thread));
}

// A sampler copies continuations only for the first thread in its snapshot.
static void add_thread(Join *join, const SnapshotThread *thread, Site *leaf, uint64_t sp) {
    StackTop top;
    WalkEnd end = stg_unwind(join->walk, thread, leaf, sp, &top);
    end_with(join, end);
    top.leaf = leaf && leaf->image && leaf->image->index && thread->is_running ? leaf : NULL;
    top.registers = join->cursor.registers;
    if (thread == join->walk->view->snapshot->threads && end.status != STACK_BROKEN)
        callers_add(join->walk, &top);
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
            end_with(join, broken_by(BROKEN_NO_THREAD));
        return;
    }
    const SnapshotThread *thread = &walk->view->snapshot->threads[join->next_thread++];
    if (!join->result.thread)
        join->result.thread = thread;
    uint64_t sp = reached == REACHED_INTERPRETER ? interpreter_sp(join, thread) : registers[STG_SP];
    add_thread(join, thread, leaf, sp);
}

static WalkEnd end_of_c_frames(NativeEnd end) {
    if (end == REACHED_START || end == RAN_OUT)
        return (WalkEnd){end == RAN_OUT ? STACK_TRUNCATED : STACK_WHOLE};
    return broken_by(end == FOUND_NO_CODE ? BROKEN_UNKNOWN_CODE : BROKEN_NO_C_CALLER);
}

// A collection that no scheduler has started was asked for, as by performGC. The thread that asked
// is being moved by that very collection, so its stack counts only if it is whole.
static void root_at_collector(Join *join, size_t depth, NativeEnd end) {
    SiteStack *stack = join->walk->stack;
    bool is_asked = end == REACHED_HASKELL && !outermost(stack, depth, is_scheduler) &&
                    join->walk->view->thread_count > 0;
    Unwound plain = join->result;
    plain.collector = collector_work_of(join->walk, depth);
    if (is_asked) {
        site_stack_push(stack, NULL);
        memmove(stack->sites + depth + 1, stack->sites + depth,
                (stack->depth - 1 - depth) * sizeof(Site *));
        stack->sites[depth] = image_cache_pseudo_site(join->walk->images, FRAME_GC);
        join_haskell_thread(join, end);
    }
    if (!is_asked || join->result.status != STACK_WHOLE)
        root_at(join, depth, FRAME_GC, ACTIVITY_GC);
    join->result = plain;
    join->result.activity = ACTIVITY_GC;
}

// Walks the innermost C frames. Returns whether Haskell code called them.
static bool walk_innermost(Join *join, NativeEnd *end) {
    const Walk *walk = join->walk;
    *end = native_unwind(walk, &join->cursor);
    size_t collector = outermost(walk->stack, 0, is_collector);
    size_t runtime = outermost(walk->stack, 0, is_runtime);
    if (collector) {
        root_at_collector(join, collector, *end);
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
        end_with(join, end_of_c_frames(*end));
        return false;
    }
    root_at(join, runtime, PSEUDO_RUNTIME, ACTIVITY_RUNTIME);
    return false;
}

static NativeEnd walk_c_callers(Join *join, NativeEnd reached) {
    return native_leave_haskell(join->walk, &join->cursor, reached)
               ? native_unwind(join->walk, &join->cursor)
               : FOUND_NO_CALLER;
}

// C enters Haskell through rts_evalIO and its like, which put stg_forceIO just above the stop frame
// (createStrictIOThread, in rts/Threads.c). A Haskell program's own `main` has a handler there.
static bool was_called_from_c(const SiteStack *stack) {
    const Site *last_but_one = stack->depth >= 2 ? stack->sites[stack->depth - 2] : NULL;
    return last_but_one && stack->sites[stack->depth - 1]->shape.type == TYPE_STOP_FRAME &&
           last_but_one->in_runtime && last_but_one->shape.type == TYPE_RET_SMALL &&
           last_but_one->shape.words == 1;
}

// Adds the frames of a C or Python program that has called a Haskell library.
static void join_host(Join *join, NativeEnd reached) {
    SiteStack *stack = join->walk->stack;
    size_t haskell_depth = stack->depth;
    NativeEnd end = walk_c_callers(join, reached);
    // After forkProcess, the child's C stack still has the frames that the parent had.
    if (end == REACHED_HASKELL || end == REACHED_INTERPRETER)
        stack->depth = haskell_depth;
    else if (end == RAN_OUT)
        end_with(join, end_of_c_frames(end));
    else if (end != REACHED_START)
        walk_push_pseudo(join->walk, PSEUDO_MISSING_FRAMES);
}

// Each further thread called the C code that called back into Haskell.
static void join_outer_threads(Join *join, NativeEnd end) {
    const Walk *walk = join->walk;
    while (join->result.status == STACK_WHOLE && join->next_thread < walk->view->thread_count) {
        end = walk_c_callers(join, end);
        if (end == REACHED_HASKELL || end == REACHED_INTERPRETER)
            join_haskell_thread(join, end);
        else
            end_with(join, end == RAN_OUT ? end_of_c_frames(end) : broken_by(BROKEN_CALLBACK));
    }
    if (join->result.status == STACK_WHOLE && was_called_from_c(walk->stack))
        join_host(join, end);
}

// The runtime's generic thunks, such as stg_ap_2_upd, do not tell who built them.
static const Site *chain_thunk(const Walk *walk) {
    uint64_t code = SNAPSHOT_GET(walk->view->snapshot, ChainThunk).code;
    const Site *site = code ? stg_thunk_site(walk, code) : NULL;
    return site && !site->in_runtime ? site : NULL;
}

Unwound unwind_snapshot(const Walk *given) {
    Registers c_registers[MAX_REGISTER_FRAMES];
    Walk own = *given;
    own.c_registers = c_registers;
    const Walk *walk = &own;
    const Snapshot *snapshot = walk->view->snapshot;
    Join join = {walk, .result = {.thunk = chain_thunk(walk), ACTIVITY_HASKELL}};
    memcpy(join.cursor.registers.values, snapshot->registers, sizeof snapshot->registers);
    walk->stack->depth = walk->stack->saved_depth = 0;
    walk->stack->has_skipped_saved = false;

    NativeEnd end = REACHED_HASKELL;
    if (!(snapshot->flags & SNAPSHOT_HAS_REGISTERS)) {
        join.result.thread = walk->view->thread_count > 0 ? &snapshot->threads[0] : NULL;
        if (join.result.thread)
            add_thread(&join, join.result.thread, NULL, 0);
    } else if (snapshot->flags & SNAPSHOT_IN_HASKELL || walk_innermost(&join, &end)) {
        if (snapshot->flags & SNAPSHOT_IN_HASKELL &&
            native_leave_frameless_function(walk, &join.cursor))
            join.result.activity =
                walk->stack->sites[0]->in_runtime ? ACTIVITY_RUNTIME : ACTIVITY_FOREIGN;
        join_haskell_thread(&join, end);
        join_outer_threads(&join, end);
    }
    if (join.result.status != STACK_WHOLE)
        walk_push_pseudo(walk,
                         join.result.status == STACK_BROKEN ? PSEUDO_BROKEN : PSEUDO_TRUNCATED);
    return join.result;
}
