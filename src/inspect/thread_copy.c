#include "inspect/thread_copy.h"

#include "base/page_cache.h"
#include "capture/capturer.h"
#include "capture/target.h"
#include "rts/thread_stack.h"
#include "rts/transaction.h"

// Thousands of deep stacks would take seconds and gigabytes. Past the first figure, only the top of
// each further stack is copied.
#define BYTES_OF_WHOLE_STACKS (64 * MIB)
#define SHORT_STACK_BYTES (8 * KIB)
#define STACKS_SEARCHED_FOR_HOLDERS 1000

static void stack_clear(void *stack) {
    g_free(((CopiedStack *)stack)->snapshot);
}

void thread_copy_clear(ThreadCopy *copy) {
    g_clear_pointer(&copy->os_threads, g_ptr_array_unref);
    g_clear_pointer(&copy->threads, g_array_unref);
    g_clear_pointer(&copy->stacks, g_array_unref);
    g_clear_pointer(&copy->queues, g_hash_table_unref);
    copy->is_listed = false;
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

static void copy_stacks(ThreadCopy *copy, const Pause *pause, Capturer *whole,
                        const ObjectReader *reader) {
    g_autoptr(Capturer) shortened = capturer_create(SHORT_STACK_BYTES);
    uint64_t deep_bytes = 0;
    for (guint i = 0; i < copy->threads->len && !pause_is_over(pause); i++) {
        const HaskellThread *thread = &g_array_index(copy->threads, HaskellThread, i);
        Capturer *capturer =
            copy->max_stack || deep_bytes < BYTES_OF_WHOLE_STACKS ? whole : shortened;
        CopiedStack stack = {
            capturer_take_haskell_thread(capturer, reader->memory, thread->tso, thread->capability),
            thread_waiting_code(reader, thread),
            thread->state == THREAD_RUNNING && transaction_is_doomed(reader, thread)};
        deep_bytes += stack.snapshot->size > SHORT_STACK_BYTES ? stack.snapshot->size : 0;
        g_array_append_val(copy->stacks, stack);
    }
}

// Once the pause is over every read fails, which ends any walk that is under way.
static bool read_in_pause(void *context, uint64_t address, void *out, size_t size) {
    const Pause *pause = context;
    return !pause_is_over(pause) && memory_read(&pause->memory, address, out, size);
}

void thread_copy_take(const Pause *pause, void *context) {
    ThreadCopy *copy = context;
    thread_copy_clear(copy);
    copy->os_threads = g_ptr_array_new_with_free_func(g_free);
    copy->threads = g_array_new(false, false, sizeof(HaskellThread));
    copy->stacks = g_array_new(false, false, sizeof(CopiedStack));
    g_array_set_clear_func(copy->stacks, stack_clear);

    g_autoptr(PageCache) cache = page_cache_create((Memory){read_in_pause, (void *)pause});
    Memory memory = page_cache_memory(cache);
    ObjectReader reader = {copy->runtime, &memory};
    copy->is_listed =
        threads_list_and_count(copy->runtime, &memory, copy->threads, &copy->finished);
    if (!copy->is_listed)
        return;
    g_autoptr(Capturer) capturer =
        capturer_create(copy->max_stack ? copy->max_stack : DEFAULT_MAX_STACK);
    copy_os_threads(copy, pause, capturer, &memory);
    copy_stacks(copy, pause, capturer, &reader);
    copy->pending = pending_collection_at(copy->runtime, &memory, copy->pending_variable);
    copy->queues = wait_queues_create(copy->threads);
    wait_queues_find_holders(copy->queues, &reader, copy->threads, NULL,
                             STACKS_SEARCHED_FOR_HOLDERS);
}
