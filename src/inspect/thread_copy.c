#include "inspect/thread_copy.h"

#include "base/page_cache.h"
#include "capture/capturer.h"
#include "capture/target.h"
#include "rts/live/thread_stack.h"
#include "rts/live/transaction.h"

// Thousands of deep stacks would take seconds and gigabytes. Past the first figure, only the top of
// each further stack is copied.
#define BYTES_OF_WHOLE_STACKS (64 * MIB)
#define SHORT_STACK_BYTES (8 * KIB)
#define STACKS_SEARCHED_FOR_HOLDERS 1000
// Copying a thread's continuations takes as long as copying its stack. Each state has a share of
// its own, so that a crowd of waiting threads leaves some for the few that run.
#define THREADS_WITH_CALLERS_PER_STATE 1000

#define READ_AHEAD_BYTES (32 * KIB)
#define READ_AHEAD_SLOTS 16

// A snapshot has room for many threads, which is larger than most stacks. Fresh memory is what
// costs most in the pause, so all but the first thread's room is cut out.
#define HEAD_BYTES (offsetof(Snapshot, threads) + sizeof(SnapshotThread))

static uint8_t *pack(const Snapshot *snapshot) {
    uint8_t *packed = g_malloc(HEAD_BYTES + snapshot->size - sizeof *snapshot);
    memcpy(packed, snapshot, HEAD_BYTES);
    memcpy(packed + HEAD_BYTES, snapshot + 1, snapshot->size - sizeof *snapshot);
    return packed;
}

Snapshot *copied_stack_snapshot(const CopiedStack *stack) {
    uint32_t size = load_u32(stack->packed + offsetof(Snapshot, size));
    Snapshot *snapshot = g_malloc0(size);
    memcpy(snapshot, stack->packed, HEAD_BYTES);
    memcpy(snapshot + 1, stack->packed + HEAD_BYTES, size - sizeof *snapshot);
    return snapshot;
}

static void stack_clear(void *stack) {
    g_free(((CopiedStack *)stack)->packed);
}

void thread_copy_clear(ThreadCopy *copy) {
    g_clear_pointer(&copy->os_threads, g_ptr_array_unref);
    g_clear_pointer(&copy->threads, g_array_unref);
    g_clear_pointer(&copy->stacks, g_array_unref);
    g_clear_pointer(&copy->queues, g_hash_table_unref);
    copy->is_listed = false;
    copy->without_callers = 0;
}

// In the runtime without threads, the main thread's Task is found only through the capability.
static void copy_os_threads(ThreadCopy *copy, const Pause *pause, Capturer *capturer,
                            const Memory *memory) {
    pid_t pid = copy->source->process->pid;
    uint64_t task = capability_owner(copy->runtime, memory, copy->runtime->capabilities[0]).task;
    for (guint i = 0; i < pause->threads->len && !pause_is_over(pause); i++) {
        const PausedThread *thread = &g_array_index(pause->threads, PausedThread, i);
        StoppedThread stopped = {pid,
                                 thread->tid,
                                 thread->registers,
                                 copy->source->main_stack_top,
                                 {thread->tid == pid ? task : 0}};
        g_ptr_array_add(copy->os_threads, capturer_take_os_thread(capturer, memory, &stopped));
    }
}

static void copy_stacks(ThreadCopy *copy, const Pause *pause, Capturer *capturer,
                        const ClosureReader *reader) {
    uint64_t deep_bytes = 0;
    unsigned counts[THREAD_STATE_COUNT] = {0};
    for (guint i = 0; i < copy->threads->len && !pause_is_over(pause); i++) {
        const HaskellThread *thread = &g_array_index(copy->threads, HaskellThread, i);
        bool is_whole = copy->capture.max_stack || deep_bytes < BYTES_OF_WHOLE_STACKS;
        bool is_plain = ++counts[thread->state] > THREADS_WITH_CALLERS_PER_STATE;
        copy->without_callers += is_plain && !copy->capture.no_inferred;
        capturer_restrict(capturer,
                          (CaptureOptions){is_whole ? UINT32_MAX : SHORT_STACK_BYTES, is_plain});
        g_autofree Snapshot *snapshot =
            capturer_take_haskell_thread(capturer, reader->memory, thread->tso, thread->capability);
        CopiedStack stack = {pack(snapshot), thread_waiting_code(reader, thread),
                             thread->state == THREAD_RUNNING &&
                                 transaction_is_doomed(reader, thread),
                             is_plain ? -1 : thread_awaited_descriptor(reader, thread)};
        deep_bytes += snapshot->size > SHORT_STACK_BYTES ? snapshot->size : 0;
        g_array_append_val(copy->stacks, stack);
    }
}

// Threads that were made together lie together, and one long read costs less than many short ones.
// So the second read from a stretch of memory fetches all of it.
typedef struct {
    const Pause *pause;
    struct {
        uint64_t start;
        bool is_fetched;
        uint8_t bytes[READ_AHEAD_BYTES];
    } stretches[READ_AHEAD_SLOTS];
} ReadAhead;

// Once the pause is over every read fails, which ends any walk that is under way.
static bool read_in_pause(void *context, uint64_t address, void *out, size_t size) {
    ReadAhead *ahead = context;
    const Memory *memory = &ahead->pause->memory;
    uint64_t offset = address % READ_AHEAD_BYTES;
    __auto_type stretch = &ahead->stretches[address / READ_AHEAD_BYTES % READ_AHEAD_SLOTS];
    if (pause_is_over(ahead->pause))
        return false;
    if (size > READ_AHEAD_BYTES - offset)
        return memory_read(memory, address, out, size);
    stretch->is_fetched = stretch->start == address - offset &&
                          (stretch->is_fetched ||
                           memory_read(memory, stretch->start, stretch->bytes, READ_AHEAD_BYTES));
    stretch->start = address - offset;
    if (stretch->is_fetched)
        memcpy(out, stretch->bytes + offset, size);
    return stretch->is_fetched || memory_read(memory, address, out, size);
}

void thread_copy_take(const Pause *pause, void *context) {
    ThreadCopy *copy = context;
    thread_copy_clear(copy);
    copy->os_threads = g_ptr_array_new_with_free_func(g_free);
    copy->threads = g_array_new(false, false, sizeof(HaskellThread));
    copy->stacks = g_array_new(false, false, sizeof(CopiedStack));
    g_array_set_clear_func(copy->stacks, stack_clear);

    g_autofree ReadAhead *ahead = g_new0(ReadAhead, 1);
    ahead->pause = pause;
    g_autoptr(PageCache) cache = page_cache_create((Memory){read_in_pause, ahead});
    Memory memory = page_cache_memory(cache);
    ThreadWalk walk = {0};
    copy->is_listed = threads_walk(copy->runtime, &memory, copy->threads, &walk);
    copy->finished = walk.finished;
    if (!copy->is_listed)
        return;
    CaptureOptions options = copy->capture;
    options.max_stack = options.max_stack ? options.max_stack : DEFAULT_MAX_STACK;
    g_autoptr(Capturer) capturer = capturer_create(options);
    copy_os_threads(copy, pause, capturer, &memory);
    copy_stacks(copy, pause, capturer, &(ClosureReader){&copy->runtime->file.layout, &memory});
    copy->pending = pending_collection_at(copy->runtime, &memory, copy->pending_variable);
    copy->queues = wait_queues_create(copy->threads);
    wait_queues_find_holders(copy->queues, copy->runtime, &memory, copy->threads, NULL,
                             STACKS_SEARCHED_FOR_HOLDERS);
}
