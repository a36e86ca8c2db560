// Each generation keeps a list of the threads in it (`threads`, in GHC's
// rts/include/rts/storage/GC.h), linked through the `global_link` of their StgTSO objects and ended
// by a static constructor. A collection takes the lists of the generations that it collects aside,
// moves the threads, and links them anew. So a listing is good only if no collection overlapped it.
#include "rts/live/threads.h"

#include "base/bytes.h"
#include "base/page_cache.h"
#include "rts/live/settings.h"
#include "rts/live/thread_wait.h"

#define MAX_SUSPENDED_CALLS 1024
#define SEARCHED_DATA_BYTES (32 * KIB)

enum { THREAD_KILLED = 3, THREAD_COMPLETE = 4 };

typedef struct {
    const Runtime *runtime;
    const Memory *memory;
    uint64_t tso_code; // once one has been seen
    GArray *threads;
    ThreadWalk *walk;
    GHashTable *seen; // the threads of the old generation, where lists may overlap; else NULL
} Lister;

typedef enum { FOUND_THREAD, FOUND_FINISHED_THREAD, FOUND_LIST_END, FOUND_NOTHING } Found;

// A thread sets its reason for blocking a moment before it stops running. And whoever gives it an
// MVar's value from another capability only unlinks it, and leaves the rest to a message that may
// wait for a whole time slice (stg_putMVarzh, in rts/PrimOps.cmm).
static void read_state(const Lister *lister, const uint8_t *fields, HaskellThread *thread) {
    const RtsLayout *layout = &lister->runtime->file.layout;
    uint64_t link = load_u64(fields + TSO_QUEUE_LINK);
    thread_wait_read(&(ClosureReader){layout, lister->memory},
                     (uint16_t)load_u32(fields + layout->tso_why_blocked),
                     load_u64(fields + TSO_BLOCK_INFO + layout->tso_shift), thread);
    bool runs = thread->state != THREAD_FOREIGN &&
                memory_field(lister->memory, thread->capability + CAPABILITY_CURRENT_TSO, WORD) ==
                    thread->tso;
    if (runs || (thread->state == THREAD_MVAR && may_be_in_runtime(lister->runtime, link) &&
                 type_is_constructor(closure_type(lister->memory, link)))) {
        thread->state = runs ? THREAD_RUNNING : THREAD_RUNNABLE;
        thread->lock = thread->other_thread = 0;
    }
}

static Found read_thread(Lister *lister, uint64_t tso, HaskellThread *out, uint64_t *next) {
    const RtsLayout *layout = &lister->runtime->file.layout;
    uint64_t code = memory_field(lister->memory, tso, WORD);
    uint32_t type = code && code == lister->tso_code ? TYPE_TSO : info_type(lister->memory, code);
    if (type != TYPE_TSO)
        return type_is_constructor(type) ? FOUND_LIST_END : FOUND_NOTHING;
    uint8_t object[PROFILING_HEADER_BYTES + TSO_LABEL + WORD];
    if (!memory_read(lister->memory, tso, object, sizeof object))
        return FOUND_NOTHING;
    lister->tso_code = code;
    const uint8_t *fields = object + layout->header_extra;
    *next = load_u64(fields + TSO_GLOBAL_LINK);
    uint16_t what_next = (uint16_t)load_u32(fields + TSO_WHAT_NEXT);
    if (what_next == THREAD_KILLED || what_next == THREAD_COMPLETE)
        return FOUND_FINISHED_THREAD;
    *out = (HaskellThread){
        .id = load_u32(fields + TSO_ID + layout->tso_shift),
        .tso = tso,
        .capability = load_u64(fields + TSO_CAPABILITY + layout->tso_shift),
        .is_masked = load_u32(fields + TSO_FLAGS) & TSO_FLAG_MASKED,
        .is_bound = load_u64(fields + TSO_BOUND + layout->tso_shift) != 0,
    };
    read_state(lister, fields, out);
    return FOUND_THREAD;
}

// A damaged list may run in a circle. That shows when the thread met at the latest step that was a
// power of two comes again.
static bool list_generation(Lister *lister, uint64_t first, bool is_old) {
    ThreadWalk *walk = lister->walk;
    uint64_t landmark = 0;
    uint64_t tso = first;
    size_t place = 0;
    for (size_t steps = 1; steps < MAX_LISTED_THREADS && tso != landmark; steps++) {
        if ((steps & (steps - 1)) == 0)
            landmark = tso;
        bool is_recent = steps <= (is_old ? RECENT_OLD_THREADS : RECENT_YOUNG_THREADS);
        if ((!is_recent && walk->only_recent) ||
            (lister->seen && !g_hash_table_add(lister->seen, as_key(tso))))
            return true;
        HaskellThread thread;
        Found found = read_thread(lister, tso, &thread, &tso);
        if (found == FOUND_LIST_END || found == FOUND_NOTHING)
            return found == FOUND_LIST_END;
        if (found == FOUND_THREAD)
            g_array_append_val(lister->threads, thread);
        if (found == FOUND_THREAD && walk->visit)
            walk->visit(walk->context, lister->memory, &thread, place++, is_recent);
        walk->finished.all += found == FOUND_FINISHED_THREAD;
        walk->finished.old += found == FOUND_FINISHED_THREAD && is_old;
    }
    return false;
}

static bool has_threads_set_aside(const Runtime *runtime, const Memory *memory,
                                  uint32_t generation) {
    if (runtime->generation_bytes == 0)
        return false;
    uint64_t first = memory_field(
        memory, runtime_generation(runtime, generation + 1) - GENERATION_OLD_THREADS_FROM_END,
        WORD);
    return !type_is_constructor(closure_type(memory, first));
}

static uint64_t collections_from(const Runtime *runtime, const Memory *memory,
                                 uint32_t generation) {
    uint64_t count = 0;
    for (; generation < runtime->generation_count; generation++)
        count += runtime_collections(runtime, memory, generation);
    return count;
}

// Before `main`, the threaded runtime starts an I/O manager for each capability and a timer
// manager, from a thread of id 1. Their labels tell them apart only from GHC 9.6 on.
static void mark_managers(const Runtime *runtime, HaskellThread *threads, size_t count) {
    uint64_t last_id = runtime->file.layout.is_threaded ? runtime->capability_count + 2 : 0;
    for (size_t i = 0; i < count; i++) {
        if (threads[i].is_bound && threads[i].id > 0)
            last_id = MIN(last_id, threads[i].id - 1);
    }
    for (size_t i = 0; i < count; i++)
        threads[i].is_manager = threads[i].id <= last_id;
}

// The non-moving collector moves threads from list to list while the program runs on, and counts no
// collection for that. But each move changes the head of a spare list.
static bool spare_heads_are(const Runtime *runtime, const Memory *memory, const uint64_t *heads) {
    for (uint32_t i = 0; i < runtime->spare_list_count; i++) {
        if (memory_field(memory, runtime->spare_lists[i], WORD) != heads[i])
            return false;
    }
    return true;
}

// The heads are read together, and each list is then checked only against collections of its own
// generation: a long list of old threads outlasts many minor collections.
bool threads_walk(const Runtime *runtime, const Memory *memory, GArray *threads, ThreadWalk *walk) {
    uint64_t before[MAX_GENERATIONS] = {0};
    uint64_t heads[MAX_GENERATIONS] = {0};
    uint64_t spare_heads[MAX_SPARE_LISTS] = {0};
    for (uint32_t i = 0; i < runtime->spare_list_count; i++)
        spare_heads[i] = memory_field(memory, runtime->spare_lists[i], WORD);
    for (uint32_t i = 0; i < runtime->generation_count; i++) {
        before[i] = collections_from(runtime, memory, i);
        if (has_threads_set_aside(runtime, memory, i))
            return false;
    }
    for (uint32_t i = 0; i < runtime->generation_count; i++)
        heads[i] = memory_field(memory, runtime_generation(runtime, i) + GENERATION_THREADS, WORD);
    g_autoptr(PageCache) cache = page_cache_create(*memory);
    Memory cached = page_cache_memory(cache);
    g_autoptr(GHashTable) seen =
        runtime->spare_list_count || walk->other_heads ? g_hash_table_new(NULL, NULL) : NULL;
    Lister lister = {runtime, &cached, .threads = threads, .walk = walk, .seen = seen};
    guint first = threads->len;
    walk->finished = (FinishedThreads){0};
    for (uint32_t i = 0; i < runtime->generation_count; i++) {
        if (!list_generation(&lister, heads[i], i > 0) ||
            has_threads_set_aside(runtime, memory, i) ||
            collections_from(runtime, memory, i) != before[i])
            return false;
    }
    for (uint32_t i = 0; i < runtime->spare_list_count; i++)
        list_generation(&lister, spare_heads[i], true);
    for (guint i = 0; walk->other_heads && i < walk->other_heads->len; i++)
        list_generation(&lister, g_array_index(walk->other_heads, uint64_t, i), true);
    uint32_t oldest = runtime->generation_count - 1;
    if (collections_from(runtime, memory, oldest) != before[oldest] ||
        !spare_heads_are(runtime, memory, spare_heads))
        return false;
    if (threads->len > first)
        mark_managers(runtime, &g_array_index(threads, HaskellThread, first), threads->len - first);
    return true;
}

bool threads_list(const Runtime *runtime, const Memory *memory, GArray *threads) {
    return threads_walk(runtime, memory, threads, &(ThreadWalk){0});
}

// Their heads start as the end of a list, so they are among the initialised variables, of which the
// runtime's come last, and that end is one of them too. Any other variable that holds a thread
// leads only to threads as well.
void threads_find_spare_lists(Runtime *runtime, const Memory *memory) {
    RuntimeSettings settings;
    if (!runtime_settings_read(runtime, memory, &settings) ||
        settings.collector != COLLECTOR_NONMOVING)
        return;
    g_autoptr(PageCache) cache = page_cache_create(*memory);
    Memory cached = page_cache_memory(cache);
    uint64_t end = runtime->file.variables.start;
    for (uint64_t at = end - WORD;
         at >= runtime->file.data_start && end - at <= SEARCHED_DATA_BYTES &&
         runtime->spare_list_count < MAX_SPARE_LISTS;
         at -= WORD) {
        uint64_t word = memory_field(&cached, at, WORD);
        bool is_static = end - word <= SEARCHED_DATA_BYTES;
        uint32_t type = word % WORD == 0 && (is_static || word >> 32)
                            ? info_type(memory, memory_field(&cached, word, WORD))
                            : 0;
        if (is_static ? type_is_constructor(type) : type == TYPE_TSO)
            runtime->spare_lists[runtime->spare_list_count++] = at;
    }
}

bool thread_read(const Runtime *runtime, const Memory *memory, uint64_t tso, HaskellThread *out) {
    return read_thread(&(Lister){runtime, memory}, tso, out, &(uint64_t){0}) == FOUND_THREAD;
}

bool thread_refresh(const Runtime *runtime, const Memory *memory, HaskellThread *thread) {
    HaskellThread now;
    if (!thread_read(runtime, memory, thread->tso, &now) || now.id != thread->id)
        return false;
    now.is_manager = thread->is_manager;
    *thread = now;
    return true;
}

const char *thread_state_name(ThreadState state) {
    static const char *const names[THREAD_STATE_COUNT] = {
        "running", "runnable", "mvar",    "stm",     "blackhole",
        "io",      "delay",    "foreign", "throwto", "unknown"};
    return names[state];
}

static CapabilityOwner owner_of_task(const Runtime *runtime, const Memory *memory, uint64_t task) {
    bool has_thread_pointer = task && runtime->file.layout.is_threaded;
    return (CapabilityOwner){
        task, has_thread_pointer ? memory_field(memory, task + TASK_OS_THREAD, WORD) : 0};
}

CapabilityOwner capability_owner(const Runtime *runtime, const Memory *memory,
                                 uint64_t capability) {
    return owner_of_task(runtime, memory,
                         memory_field(memory, capability + CAPABILITY_RUNNING_TASK, WORD));
}

CapabilityOwner foreign_call_owner(const Runtime *runtime, const Memory *memory,
                                   const HaskellThread *thread) {
    uint64_t incall = memory_field(memory, thread->capability + CAPABILITY_SUSPENDED_CALLS, WORD);
    for (int i = 0; incall && i < MAX_SUSPENDED_CALLS; i++) {
        if (memory_field(memory, incall + INCALL_SUSPENDED_TSO, WORD) == thread->tso)
            return owner_of_task(runtime, memory, memory_field(memory, incall + INCALL_TASK, WORD));
        incall = memory_field(memory, incall + INCALL_NEXT_SUSPENDED, WORD);
    }
    return (CapabilityOwner){0};
}

bool capability_read_thread(const Runtime *runtime, const Memory *memory, uint64_t capability,
                            HaskellThread *out, bool *is_current) {
    uint64_t tso = memory_field(memory, capability + CAPABILITY_CURRENT_TSO, WORD);
    *is_current = tso != 0;
    return thread_read(runtime, memory,
                       tso ? tso : memory_field(memory, capability + CAPABILITY_RUN_QUEUE, WORD),
                       out);
}

bool capability_runs_thread(const Memory *memory, uint64_t capability) {
    return memory_field(memory, capability + CAPABILITY_CURRENT_TSO, WORD) != 0;
}
