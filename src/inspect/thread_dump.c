// The program is stopped and copied, and then let go. Only then are the OS threads' stacks unwound,
// which tells whether the moment was a good one. If it was not, the whole is tried again.
#include "inspect/thread_dump.h"

#include "code/runtime_lookup.h"
#include "events/sample_builder.h"
#include "inspect/thread_copy.h"
#include "names/peer_name.h"
#include "names/wait_reason.h"
#include "process/peers.h"
#include "rts/live/patience.h"
#include "rts/live/pause_guide.h"

#define PATIENCE (20 * SECOND)
#define FIRST_RETRY (400 * MICROSECOND)
#define LONGEST_RETRY (40 * MILLISECOND)

typedef struct {
    ThreadDump *dump;
    ProcessSource *source;
    Runtime runtime;
    SampleBuilder builder;
    ThreadCopy copy;
    GHashTable *on_os_threads; // the Snapshot of an OS thread, by the id of its Haskell thread
} Dumper;

// What the OS threads were doing, taken together.
typedef struct {
    bool runs_haskell;
    bool copies_heap;
    bool marks_heap;
    bool has_broken_stack;
} Activities;

static void dumped_clear(void *pointer) {
    DumpedThread *thread = pointer;
    text_unref(thread->label);
    text_unref(thread->peer);
    g_free(thread->stack);
}

static void dumper_clear(Dumper *dumper) {
    g_hash_table_unref(dumper->on_os_threads);
    thread_copy_clear(&dumper->copy);
    sample_builder_clear(&dumper->builder);
    process_source_destroy(dumper->source);
    thread_dump_destroy(dumper->dump);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dumper, dumper_clear)

// The scheduler may have a thread that it does not run yet, whose saved stack is then the true one.
static void classify(Dumper *dumper, const Snapshot *snapshot, Activities *activities) {
    SampleBuilder *builder = &dumper->builder;
    snapshot_view_load(&builder->view, snapshot);
    Unwound unwound =
        unwind_snapshot(&(Walk){symbolizer_images(builder->symbolizer), dumper->source->map,
                                &builder->view, dumper->source->memory, &builder->sites});
    if (unwound.activity == ACTIVITY_GC) {
        const Site *collector = builder->sites.sites[unwound.collector.depth - 1];
        activities->marks_heap |= collector->is_concurrent_collector;
        activities->copies_heap |= !collector->is_concurrent_collector;
    }
    bool is_running = unwound.thread && unwound.thread->is_running;
    activities->runs_haskell |= is_running;
    activities->has_broken_stack |= is_running && unwound.status == STACK_BROKEN;
    if (unwound.thread == &snapshot->threads[0])
        g_hash_table_insert(dumper->on_os_threads, as_key(unwound.thread->id), (void *)snapshot);
}

// Threads that only wait for a collection to start do not spoil the copy, and it cannot start while
// any other runs Haskell code. A stack that breaks was mostly caught while it was being rewritten.
static bool is_good_copy(Dumper *dumper, bool is_last_chance) {
    g_hash_table_remove_all(dumper->on_os_threads);
    if (!dumper->copy.is_listed)
        return false;
    Activities activities = {0};
    FOR_EACH (const Snapshot *, snapshot, dumper->copy.os_threads)
        classify(dumper, snapshot, &activities);
    // With newer runtimes the marker's thread stays between marks, so its end cannot be waited for.
    bool hides_threads = activities.marks_heap && dumper->runtime.spare_list_count == 0;
    return !hides_threads && (!activities.copies_heap || activities.runs_haskell) &&
           (!activities.has_broken_stack || is_last_chance);
}

static DumpedThread build_thread(Dumper *dumper, const HaskellThread *thread,
                                 const CopiedStack *copied) {
    const CodeMap *map = dumper->source->map;
    const Snapshot *on_os_thread =
        thread->state == THREAD_RUNNING || thread->state == THREAD_FOREIGN
            ? g_hash_table_lookup(dumper->on_os_threads, as_key(thread->id))
            : NULL;
    g_autofree Snapshot *saved = copied_stack_snapshot(copied);
    Sample sample = sample_builder_build(&dumper->builder, on_os_thread ? on_os_thread : saved, map,
                                         dumper->source->memory);
    const WaitQueue *queue = wait_queue_of(dumper->copy.queues, thread);
    DumpedThread dumped = {.id = thread->id,
                           .label = text_ref(sample.label),
                           .capability = sample.capability,
                           .os_thread = on_os_thread ? on_os_thread->tid : 0,
                           .state = thread->state,
                           .queue = queue,
                           .awaited = queue ? queue->holder : thread->other_thread,
                           .is_idle_manager = thread->is_manager && thread->state == THREAD_FOREIGN,
                           .is_doomed = copied->is_doomed,
                           .status = sample.status,
                           .stack = g_new(const Location *, sample.depth + 1),
                           .depth = sample.depth};
    memcpy(dumped.stack, sample.stack, sample.depth * sizeof(Location *));
    dumped.stack[dumped.depth] =
        wait_reason_transaction(dumper->dump->symbolizer, map, thread->state, copied->waiting_code);
    dumped.depth += dumped.stack[dumped.depth] != NULL;
    return dumped;
}

static Peer peer_of_call(Peers *peers, pid_t pid, uint32_t os_thread) {
    auto_fd process = procfs_open_main_thread(pid);
    g_autoptr(GArray) threads = procfs_list_threads(process);
    FOR_EACH_ELEMENT (const ProcEntry, entry, threads) {
        auto_fd directory =
            (uint32_t)entry->id == os_thread ? procfs_open_thread(process, *entry) : -1;
        Sleeper sleeper;
        if (directory >= 0 && sleeper_read_call(directory, &sleeper))
            return peers_describe_call(peers, &sleeper);
    }
    return (Peer){PEER_UNKNOWN};
}

// This comes right after the pause, so that few descriptors have been closed since.
static GPtrArray *find_peers(const Dumper *dumper) {
    GPtrArray *names = g_ptr_array_new_with_free_func(text_destroy);
    const ThreadCopy *copy = &dumper->copy;
    pid_t pid = dumper->source->process->pid;
    g_autoptr(Peers) peers = dumper->source->core ? NULL : peers_create(pid, (PeerOracle){0});
    for (guint i = 0; i < copy->threads->len; i++) {
        const HaskellThread *thread = &g_array_index(copy->threads, HaskellThread, i);
        int descriptor = g_array_index(copy->stacks, CopiedStack, i).descriptor;
        const Snapshot *caller = g_hash_table_lookup(dumper->on_os_threads, as_key(thread->id));
        Peer peer = {PEER_UNKNOWN};
        if (peers && descriptor >= 0)
            peer = peers_describe(peers, (uint32_t)descriptor);
        else if (peers && caller && !thread->is_manager)
            peer = peer_of_call(peers, pid, caller->tid);
        g_ptr_array_add(names, (void *)peer_name(&peer));
    }
    return names;
}

static StuckChild find_stuck_child(pid_t pid) {
    StuckChild first = stuck_child_of(pid);
    if (!first.pid)
        return first;
    g_usleep(STUCK_TIME / MICROSECOND);
    StuckChild later = stuck_child_of(pid);
    return stuck_child_has_stayed(&first, &later) ? later : (StuckChild){0};
}

// Building the stacks sets off the searches for names, and telling delays from MVars needs those.
static ThreadDump *name_threads(Dumper *dumper) {
    ThreadDump *dump = dumper->dump;
    const ThreadCopy *copy = &dumper->copy;
    g_autoptr(GPtrArray) peers = find_peers(dumper);
    if (!dumper->source->core)
        dump->stuck_child = find_stuck_child(dumper->source->process->pid);
    for (guint i = 0; i < copy->threads->len; i++) {
        DumpedThread thread = build_thread(dumper, &g_array_index(copy->threads, HaskellThread, i),
                                           &g_array_index(copy->stacks, CopiedStack, i));
        thread.peer = text_ref(peers->pdata[i]);
        g_array_append_val(dump->threads, thread);
    }
    symbolizer_finish(dump->symbolizer);
    for (guint i = 0; i < dump->threads->len; i++) {
        DumpedThread *thread = &g_array_index(dump->threads, DumpedThread, i);
        Sample sample = dumped_thread_sample(thread);
        const CopiedStack *copied = &g_array_index(copy->stacks, CopiedStack, i);
        ThreadState state = copied->descriptor >= 0
                                ? THREAD_IO
                                : wait_reason_refine(dump->symbolizer, dumper->source->map,
                                                     thread->state, copied->waiting_code, &sample);
        if (state != thread->state) {
            thread->state = state;
            thread->queue = NULL;
            thread->awaited = 0;
        }
    }
    g_array_sort(dump->threads, compare_leading_key);
    dump->queues = g_hash_table_ref(copy->queues);
    dump->without_callers = copy->without_callers;
    dump->finished = copy->finished;
    dump->pending = copy->pending;
    return g_steal_pointer(&dumper->dump);
}

static bool copy_threads(Dumper *dumper, const RuntimeFile *file, uint64_t max_pause,
                         GError **error) {
    ProcessSource *source = dumper->source;
    Runtime *runtime = &dumper->runtime;
    Patience patience = {source, "its threads", clock_now(), PATIENCE};
    for (uint64_t wait = FIRST_RETRY;; wait = MIN(2 * wait, LONGEST_RETRY)) {
        if (!process_source_check(source, error) ||
            !patience_find_runtime(&patience, file, runtime, error))
            return false;
        threads_find_spare_lists(runtime, &source->memory);
        pending_collection_read(runtime, &source->memory, &dumper->copy.pending_variable);
        uint64_t length;
        RuntimeGuide guide = {0};
        if (!source->core)
            runtime_guide_init(&guide, source->process->pid, runtime, STOP_BETWEEN_COLLECTIONS);
        if (process_source_pause(source, &guide.guide, max_pause, thread_copy_take, &dumper->copy,
                                 &length, error) != PAUSE_DONE)
            return false;
        dumper->dump->pause += length;
        if (is_good_copy(dumper, wait == LONGEST_RETRY || process_source_is_frozen(source)))
            return true;
        thread_copy_clear(&dumper->copy);
        if (!patience_wait(&patience, wait, error))
            return false;
    }
}

ThreadDump *thread_dump_take(pid_t pid, const char *core_path, const DumpOptions *options,
                             GError **error) {
    ThreadDump *dump = g_new0(ThreadDump, 1);
    dump->symbolizer = symbolizer_create(&options->symbols);
    dump->threads = g_array_new(false, false, sizeof(DumpedThread));
    g_array_set_clear_func(dump->threads, dumped_clear);
    ImageCache *images = symbolizer_images(dump->symbolizer);
    g_auto(Dumper)
        dumper = {dump, runtime_open_source(images, pid, core_path, error),
                  .builder = {dump->symbolizer}, .on_os_threads = g_hash_table_new(NULL, NULL)};
    if (!dumper.source)
        return NULL;
    const Process *process = dumper.source->process;
    LoadedRuntime loaded = runtime_lookup(images, dumper.source->map);
    dump->process = (SampledProcess){.pid = (uint32_t)process->pid,
                                     text_new(process->name),
                                     text_new(process->command),
                                     runtime_identifier(loaded.image)};
    dumper.copy = (ThreadCopy){dumper.source, &dumper.runtime, options->capture};
    return copy_threads(&dumper, &loaded.file, options->max_pause, error) ? name_threads(&dumper)
                                                                          : NULL;
}

void thread_dump_destroy(ThreadDump *dump) {
    if (!dump)
        return;
    g_array_unref(dump->threads);
    g_clear_pointer(&dump->queues, g_hash_table_unref);
    sampled_process_clear(&dump->process);
    symbolizer_destroy(dump->symbolizer);
    g_free(dump);
}

const DumpedThread *thread_dump_find(const ThreadDump *dump, uint64_t id) {
    size_t below = count_at_or_below(dump->threads, id);
    const DumpedThread *thread =
        below > 0 ? &g_array_index(dump->threads, DumpedThread, below - 1) : NULL;
    return thread && thread->id == id ? thread : NULL;
}
