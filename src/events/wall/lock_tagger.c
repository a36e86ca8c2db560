#include "events/wall/lock_tagger.h"

#include "rts/live/transaction.h"

#define SEARCHED_STACKS 48
#define MAX_FORMER_WAITERS 100000

struct LockTagger {
    GHashTable *queues;
    GHashTable *earlier_queues; // of the listing before
    GHashTable *held;           // WaitQueue by the id of its holder
    GHashTable *former_waiters; // the ids of threads that have been in a queue with others
};

LockTagger *lock_tagger_create(void) {
    LockTagger *tagger = g_new(LockTagger, 1);
    *tagger = (LockTagger){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                           g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return tagger;
}

void lock_tagger_destroy(LockTagger *tagger) {
    g_hash_table_unref(tagger->queues);
    g_hash_table_unref(tagger->earlier_queues);
    g_hash_table_unref(tagger->held);
    g_hash_table_unref(tagger->former_waiters);
    g_free(tagger);
}

// Returns whether any MVar has more than one waiter.
static bool note_waiters(LockTagger *tagger, const GArray *threads) {
    if (g_hash_table_size(tagger->former_waiters) > MAX_FORMER_WAITERS)
        g_hash_table_remove_all(tagger->former_waiters);
    bool has_queue = false;
    for (guint i = 0; i < threads->len; i++) {
        const HaskellThread *thread = &g_array_index(threads, HaskellThread, i);
        const WaitQueue *queue = wait_queue_of(tagger->queues, thread);
        if (queue && queue->kind == THREAD_MVAR && queue->length > 1) {
            g_hash_table_add(tagger->former_waiters, as_key(thread->id));
            has_queue = true;
        }
    }
    return has_queue;
}

static void note_holder(void *lock, void *value, void *held) {
    const WaitQueue *queue = value;
    const WaitQueue *other = g_hash_table_lookup(held, as_key(queue->holder));
    if (queue->holder && (!other || other->length < queue->length))
        g_hash_table_insert(held, as_key(queue->holder), value);
}

void lock_tagger_update(LockTagger *tagger, const Runtime *runtime, const Memory *memory,
                        const GArray *threads) {
    g_hash_table_remove_all(tagger->held);
    g_hash_table_unref(tagger->earlier_queues);
    tagger->earlier_queues = tagger->queues;
    tagger->queues = wait_queues_create(threads);
    if (note_waiters(tagger, threads))
        wait_queues_find_holders(tagger->queues, runtime, memory, threads, tagger->former_waiters,
                                 SEARCHED_STACKS);
    g_hash_table_foreach(tagger->queues, note_holder, tagger->held);
}

bool lock_tagger_is_holder(const LockTagger *tagger, const HaskellThread *thread) {
    return g_hash_table_contains(tagger->held, as_key(thread->id));
}

// Handlers show that the MVar is used as a lock even if two threads seem to have one.
static LockTag tag_of(const LockTagger *tagger, const WaitQueue *queue, LockRole role) {
    const WaitQueue *earlier = g_hash_table_lookup(tagger->earlier_queues, as_key(queue->lock));
    LockHolding holding = queue->holder ? HELD_PERHAPS : HELD_BY_UNKNOWN;
    return (LockTag){role,
                     queue->evidence > HOLDER_MENTIONS ? HELD_SURELY : holding,
                     queue->length,
                     (uint32_t)(queue->lock * UINT64_C(0x9e3779b97f4a7c15) >> 40),
                     queue->holder_waits,
                     earlier && earlier->holder && queue->holder &&
                         earlier->holder != queue->holder};
}

LockTag lock_tagger_held(const LockTagger *tagger, const HaskellThread *thread) {
    const WaitQueue *held = g_hash_table_lookup(tagger->held, as_key(thread->id));
    return held ? tag_of(tagger, held, LOCK_ROLE_HOLDS) : (LockTag){0};
}

LockTag lock_tagger_tag(const LockTagger *tagger, const HaskellThread *thread) {
    const WaitQueue *queue = wait_queue_of(tagger->queues, thread);
    if (queue)
        return tag_of(tagger, queue, LOCK_ROLE_WAITS);
    if (thread->is_manager && thread->state == THREAD_FOREIGN)
        return (LockTag){LOCK_ROLE_IDLE_MANAGER};
    return lock_tagger_held(tagger, thread);
}

LockTag lock_tagger_transaction(const Runtime *runtime, PageCache *cache,
                                const HaskellThread *thread) {
    Memory memory = page_cache_memory(cache);
    ClosureReader reader = {&runtime->file.layout, &memory};
    page_cache_forget(cache);
    if (thread->state != THREAD_RUNNING || !transaction_is_open(&reader, thread))
        return (LockTag){0};
    // The thread runs on, and a collection may move a TVar's value between two of our reads. A
    // transaction that is doomed stays so, and a second look tells the two apart.
    int looks = 0;
    for (; looks < 2 && transaction_is_doomed(&reader, thread); looks++)
        page_cache_forget(cache);
    return (LockTag){looks == 2 ? LOCK_ROLE_IN_DOOMED_TRANSACTION : LOCK_ROLE_IN_TRANSACTION};
}
