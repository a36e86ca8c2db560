#include "inspect/thread_dump.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "capture/capturer.h"
#include "capture/target.h"
#include "code/runtime_lookup.h"
#include "events/sample_builder.h"
#include "events/wait_reason.h"
#include "process/core_file.h"
#include "process/process.h"
#include "process/procfs.h"

#define PATIENCE (20 * SECOND)
#define FIRST_RETRY_MICROSECONDS 200
#define LONGEST_RETRY_MICROSECONDS 20000

typedef struct {
    HaskellThread thread;
    uint64_t handler;
    Snapshot *snapshot;
    uint32_t os_thread;
} CopiedThread;

typedef struct {
    ThreadDump *dump;
    const CodeMap *map;
    Memory memory;
    uint64_t main_stack_top;
    Runtime runtime;
    Capturer *capturer;
    SampleBuilder builder;
    GArray *copies;
} Dumper;

static void copy_clear(void *copy) {
    g_free(((CopiedThread *)copy)->snapshot);
}

static void dumped_clear(void *pointer) {
    DumpedThread *thread = pointer;
    text_unref(thread->label);
    g_free(thread->stack);
}

static void dumper_clear(Dumper *dumper) {
    thread_dump_destroy(dumper->dump);
    capturer_destroy(dumper->capturer);
    sample_builder_clear(&dumper->builder);
    g_array_unref(dumper->copies);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dumper, dumper_clear)

static void dumper_init(Dumper *dumper, const DumpOptions *options) {
    ThreadDump *dump = g_new0(ThreadDump, 1);
    dump->symbolizer = symbolizer_create(&options->symbols);
    dump->threads = g_array_new(false, false, sizeof(DumpedThread));
    g_array_set_clear_func(dump->threads, dumped_clear);
    *dumper = (Dumper){
        dump,
        .capturer = capturer_create(options->max_stack ? options->max_stack : DEFAULT_MAX_STACK),
        .builder = {dump->symbolizer}, .copies = g_array_new(false, false, sizeof(CopiedThread))};
    g_array_set_clear_func(dumper->copies, copy_clear);
}

typedef struct {
    bool runs_haskell;
    bool copies_heap;
    bool marks_heap;
    bool is_in_transition;
} Doings;

static void classify(Dumper *dumper, const Snapshot *snapshot, const Memory *memory,
                     Doings *doings) {
    SampleBuilder *builder = &dumper->builder;
    snapshot_view_load(&builder->view, snapshot);
    Unwound unwound = unwind_snapshot(&(Walk){symbolizer_images(builder->symbolizer), dumper->map,
                                              &builder->view, *memory, &builder->sites});
    if (unwound.activity == ACTIVITY_GC) {
        const Site *collector = builder->sites.sites[builder->sites.depth - 2];
        doings->marks_heap |= collector->is_concurrent_collector;
        doings->copies_heap |= !collector->is_concurrent_collector;
    }
    bool is_running = unwound.thread && unwound.thread->is_running;
    doings->runs_haskell |= is_running;
    doings->is_in_transition |= is_running && unwound.status == STACK_BROKEN;
}

// The snapshots of OS threads that are in Haskell threads, by the Haskell thread's id.
static GHashTable *capture_os_threads(Dumper *dumper, const GArray *frozen, const Memory *memory,
                                      Doings *doings) {
    GHashTable *snapshots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < frozen->len; i++) {
        const PausedThread *thread = &g_array_index(frozen, PausedThread, i);
        pid_t pid = (pid_t)dumper->dump->process.pid;
        uint64_t task =
            thread->tid == pid
                ? memory_field(memory, dumper->runtime.capabilities[0] + CAPABILITY_RUNNING_TASK,
                               WORD)
                : 0;
        StoppedThread stopped = {
            pid, thread->tid, thread->registers, dumper->main_stack_top, {task}};
        g_autofree Snapshot *snapshot = capturer_take_os_thread(dumper->capturer, memory, &stopped);
        classify(dumper, snapshot, memory, doings);
        void *id = snapshot->thread_count > 0 ? as_key(snapshot->threads[0].id) : NULL;
        if (id)
            g_hash_table_insert(snapshots, id, g_steal_pointer(&snapshot));
    }
    return snapshots;
}

static void copy_thread(Dumper *dumper, const HaskellThread *thread, const Memory *memory,
                        GHashTable *on_os_threads) {
    CopiedThread copy = {*thread};
    if (thread->state == THREAD_RUNNING || thread->state == THREAD_FOREIGN)
        g_hash_table_steal_extended(on_os_threads, as_key(thread->id), NULL,
                                    (void **)&copy.snapshot);
    copy.os_thread = copy.snapshot ? copy.snapshot->tid : 0;
    if (copy.snapshot) {
        // The scheduler may have it but not yet run it; its saved stack is then the true one.
        SampleBuilder *builder = &dumper->builder;
        snapshot_view_load(&builder->view, copy.snapshot);
        Walk walk = {symbolizer_images(builder->symbolizer), dumper->map, &builder->view, *memory,
                     &builder->sites};
        if (unwind_snapshot(&walk).thread != &copy.snapshot->threads[0])
            g_clear_pointer(&copy.snapshot, g_free);
    }
    if (!copy.snapshot)
        copy.snapshot =
            capturer_take_haskell_thread(dumper->capturer, memory, thread->tso, thread->capability);
    if (thread->state == THREAD_MVAR)
        copy.handler = thread_top_handler(&dumper->runtime, memory, thread);
    g_array_append_val(dumper->copies, copy);
}

// False if a collection is under way. Threads that only wait for one to start do not count:
// it cannot while any other runs Haskell code.
static bool copy_threads(Dumper *dumper, const GArray *frozen, bool is_last_chance) {
    g_autoptr(PageCache) cache = page_cache_create(dumper->memory);
    Memory memory = page_cache_memory(cache);
    Doings doings = {0};
    g_autoptr(GHashTable) on_os_threads = capture_os_threads(dumper, frozen, &memory, &doings);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
    if (doings.marks_heap || (doings.copies_heap && !doings.runs_haskell) ||
        (doings.is_in_transition && !is_last_chance) ||
        !threads_list(&dumper->runtime, &memory, threads))
        return false;
    g_array_sort(threads, compare_leading_key);
    for (guint i = 0; i < threads->len; i++)
        copy_thread(dumper, &g_array_index(threads, HaskellThread, i), &memory, on_os_threads);
    return true;
}

// The first pass sets off the searches for names, which the second then has.
static ThreadDump *name_threads(Dumper *dumper) {
    Symbolizer *symbolizer = dumper->dump->symbolizer;
    for (guint i = 0; i < dumper->copies->len; i++) {
        const CopiedThread *copy = &g_array_index(dumper->copies, CopiedThread, i);
        Sample sample =
            sample_builder_build(&dumper->builder, copy->snapshot, dumper->map, dumper->memory);
        DumpedThread thread = {
            copy->thread.id,    text_ref(sample.label),
            sample.capability,  copy->os_thread,
            copy->thread.state, copy->thread.waits_for,
            sample.status,      g_memdup2(sample.stack, sample.depth * sizeof(Location *)),
            sample.depth};
        g_array_append_val(dumper->dump->threads, thread);
    }
    symbolizer_finish(symbolizer);
    for (guint i = 0; i < dumper->copies->len; i++) {
        DumpedThread *thread = &g_array_index(dumper->dump->threads, DumpedThread, i);
        Sample sample = {.stack = thread->stack, .depth = thread->depth};
        ThreadState state =
            wait_reason_refine(symbolizer, dumper->map, thread->state,
                               g_array_index(dumper->copies, CopiedThread, i).handler, &sample);
        thread->waits_for = state == thread->state ? thread->waits_for : 0;
        thread->state = state;
    }
    return g_steal_pointer(&dumper->dump);
}

static bool find_runtime(Dumper *dumper) {
    LoadedRuntime loaded = runtime_lookup(symbolizer_images(dumper->dump->symbolizer), dumper->map);
    if (loaded.image)
        text_replace(&dumper->dump->process.runtime, runtime_identifier(loaded.image));
    return loaded.image && runtime_find(&dumper->memory, &loaded.file, &dumper->runtime);
}

// Reading a library's tables takes time, which must not be spent while the program is stopped.
static void open_images(ImageCache *images, const CodeMap *map) {
    for (guint i = 0; i < map->mappings->len; i++) {
        MappedFile *file = g_array_index(map->mappings, Mapping, i).file;
        if (file)
            image_cache_image(images, file);
    }
}

typedef struct {
    Dumper *dumper;
    bool is_last_chance;
    bool is_copied;
} Attempt;

static void copy_in_pause(const Pause *pause, void *context) {
    Attempt *attempt = context;
    g_array_set_size(attempt->dumper->copies, 0);
    attempt->is_copied = copy_threads(attempt->dumper, pause->threads, attempt->is_last_chance);
}

ThreadDump *thread_dump_take(pid_t pid, const char *core_path, const DumpOptions *options,
                             GError **error) {
    g_auto(Dumper) dumper;
    dumper_init(&dumper, options);
    ImageCache *images = symbolizer_images(dumper.dump->symbolizer);
    g_autoptr(ProcessSource) source = runtime_open_source(images, pid, core_path, error);
    if (!source)
        return NULL;
    open_images(images, source->map);
    const Process *process = source->process;
    dumper.dump->process = (SampledProcess){
        .pid = (uint32_t)process->pid, text_new(process->name), text_new(process->command)};
    dumper.map = source->map;
    dumper.memory = source->memory;
    dumper.main_stack_top = source->main_stack_top;
    uint64_t deadline = clock_now() + PATIENCE;
    for (gulong wait = FIRST_RETRY_MICROSECONDS; clock_until(deadline) > 0;
         wait = MIN(2 * wait, LONGEST_RETRY_MICROSECONDS)) {
        Attempt attempt = {&dumper, core_path || wait == LONGEST_RETRY_MICROSECONDS};
        uint64_t length = 0;
        if (find_runtime(&dumper) && process_source_pause(source, options->max_pause, copy_in_pause,
                                                          &attempt, &length, error) != PAUSE_DONE)
            return NULL;
        dumper.dump->pause += length;
        if (attempt.is_copied)
            return name_threads(&dumper);
        if (core_path)
            break;
        g_usleep(wait + (gulong)g_random_int_range(0, (gint32)wait));
    }
    fail(error, "the program was collecting garbage, when threads cannot be listed; try again");
    return NULL;
}

void thread_dump_destroy(ThreadDump *dump) {
    if (!dump)
        return;
    g_array_unref(dump->threads);
    sampled_process_clear(&dump->process);
    symbolizer_destroy(dump->symbolizer);
    g_free(dump);
}
