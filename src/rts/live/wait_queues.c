// An MVar does not record who emptied it. But withMVar and modifyMVar run their action under a
// handler that puts the value back (Control.Concurrent.MVar, in base), so the holder's stack has a
// catch frame whose handler is a closure with the MVar among its free variables. A thread that
// takes and puts by hand only keeps the MVar in some frame, as others may do too.
//
// Stacks are searched word by word and not frame by frame, since where the frames of a running
// thread start is not known without stopping it.
#include "rts/live/wait_queues.h"

#include "rts/live/thread_stack.h"

#define MAX_SEARCHED_WORDS 4096
#define WORDS_PUSHED_SINCE 32
#define MAX_FREE_VARIABLES 8

typedef struct {
    GHashTable *queues;
    const Runtime *runtime;
    const ClosureReader *reader;
    uint64_t catch_code; // once it has been seen
    uint32_t catch_words;
    uint64_t words[MAX_SEARCHED_WORDS];
} Search;

GHashTable *wait_queues_create(const GArray *threads) {
    GHashTable *queues = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < threads->len; i++) {
        const HaskellThread *thread = &g_array_index(threads, HaskellThread, i);
        if (!thread->lock)
            continue;
        WaitQueue *queue = g_hash_table_lookup(queues, as_key(thread->lock));
        if (!queue) {
            queue = g_new(WaitQueue, 1);
            *queue = (WaitQueue){thread->lock, thread->state,
                                 .evidence = thread->other_thread ? HOLDER_OWNS : HOLDER_UNKNOWN,
                                 .holder = thread->other_thread};
            g_hash_table_insert(queues, as_key(thread->lock), queue);
        }
        queue->length++;
        queue->has_masked_waiter |= thread->is_masked;
    }
    return queues;
}

const WaitQueue *wait_queue_of(GHashTable *queues, const HaskellThread *thread) {
    return thread->lock ? g_hash_table_lookup(queues, as_key(thread->lock)) : NULL;
}

// One thread that waits for another to finish is no use of a lock. Nor does a thread hold what it
// waits for, though the handler that cancels its wait may have the MVar.
static void add_evidence(const Search *search, const HaskellThread *thread, uint64_t pointer,
                         HolderEvidence evidence) {
    WaitQueue *queue = g_hash_table_lookup(search->queues, as_key(pointer));
    if (!queue || queue->kind != THREAD_MVAR || pointer == thread->lock ||
        evidence < queue->evidence ||
        (queue->length < 2 && (!queue->has_masked_waiter || evidence < HOLDER_MAY_GUARD)))
        return;
    bool is_tied = evidence == queue->evidence && queue->holder != thread->id;
    queue->holder = is_tied ? 0 : thread->id;
    queue->evidence = evidence;
    queue->holder_waits = thread->lock != 0;
}

static bool is_catch_frame(Search *search, uint64_t word) {
    if (!search->catch_code && word % WORD == 0 && may_be_in_runtime(search->runtime, word)) {
        FrameShape shape = info_frame_shape(search->reader->memory, word);
        search->catch_code = shape.type == TYPE_CATCH_FRAME && shape.words > 1 ? word : 0;
        search->catch_words = shape.words;
    }
    return search->catch_code && word == search->catch_code;
}

static void search_handler(const Search *search, const HaskellThread *thread, uint64_t handler) {
    const ClosureReader *reader = search->reader;
    InfoTable table;
    if (!info_table_read(reader->memory, closure_code(reader->memory, handler), &table) ||
        !type_is_function(table.type))
        return;
    for (uint64_t i = 1; i <= MIN(table.pointers, MAX_FREE_VARIABLES); i++)
        add_evidence(search, thread, closure_field(reader, handler, i * WORD),
                     thread->state == THREAD_RUNNING ? HOLDER_MAY_GUARD : HOLDER_GUARDS);
}

static void search_stack(Search *search, const HaskellThread *thread, bool has_waited) {
    StackChunk chunk = thread_top_chunk(search->reader, thread->tso);
    uint64_t from = chunk.sp;
    if (thread->state == THREAD_RUNNING)
        from -= MIN(chunk.sp - chunk.first, (uint64_t)WORDS_PUSHED_SINCE * WORD);
    size_t count = MIN((chunk.end - from) / WORD, MAX_SEARCHED_WORDS);
    if (count == 0 || !memory_read(search->reader->memory, from, search->words, count * WORD))
        return;
    HolderEvidence of_mention = has_waited ? HOLDER_MENTIONS : HOLDER_UNKNOWN;
    // A masked thread's top frames are the value that it was given, and where that is to go.
    size_t given_words = thread->state == THREAD_RUNNABLE && thread->is_masked ? 8 : 0;
    for (size_t i = 0; i < count; i++) {
        if (is_catch_frame(search, search->words[i]) && i + search->catch_words <= count)
            search_handler(search, thread, search->words[i + search->catch_words - 1]);
        else if (i < given_words || has_waited)
            add_evidence(search, thread, search->words[i],
                         i < given_words ? HOLDER_WAS_GIVEN : of_mention);
    }
}

// A lock that is held for microseconds has passed on many times since its waiters were listed, most
// likely to a thread that runs now.
static void search_running(Search *search) {
    const Runtime *runtime = search->runtime;
    const Memory *memory = search->reader->memory;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        HaskellThread thread;
        if (capability_read_thread(runtime, memory, runtime->capabilities[i], &thread, &(bool){0}))
            search_stack(search, &thread, false);
    }
}

// 0 for the likeliest holders.
static int rank_of(const Search *search, const HaskellThread *thread, bool has_waited) {
    const WaitQueue *queue = wait_queue_of(search->queues, thread);
    if (queue && queue->length > 1)
        return 2;
    return !thread_is_blocked(thread) || has_waited ? 0 : 1;
}

void wait_queues_find_holders(GHashTable *queues, const Runtime *runtime, const Memory *memory,
                              const GArray *threads, GHashTable *former_waiters, size_t limit) {
    g_autofree Search *search = g_new0(Search, 1);
    search->queues = queues;
    search->runtime = runtime;
    search->reader = &(ClosureReader){&runtime->file.layout, memory};
    search_running(search);
    for (int rank = 0; rank <= 2; rank++) {
        for (guint i = 0; i < threads->len && limit > 0; i++) {
            const HaskellThread *thread = &g_array_index(threads, HaskellThread, i);
            bool has_waited =
                former_waiters && g_hash_table_contains(former_waiters, as_key(thread->id));
            if (!thread->is_manager && rank_of(search, thread, has_waited) == rank) {
                HaskellThread now = *thread;
                if (thread_refresh(runtime, memory, &now))
                    search_stack(search, &now, has_waited);
                limit--;
            }
        }
    }
}
