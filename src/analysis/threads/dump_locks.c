#include "analysis/threads/dump_locks.h"

static int compare_locks(const void *left, const void *right) {
    const DumpedLock *a = left;
    const DumpedLock *b = right;
    return a->queue->length != b->queue->length ? COMPARE(b->queue->length, a->queue->length)
                                                : COMPARE(a->waiter->id, b->waiter->id);
}

GArray *dump_locks(const ThreadDump *dump) {
    GArray *locks = g_array_new(false, false, sizeof(DumpedLock));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (const DumpedThread, thread, dump->threads) {
        const WaitQueue *queue = thread->queue;
        if (queue && (queue->length > 1 || queue->holder) && g_hash_table_add(seen, (void *)queue))
            g_array_append_vals(
                locks, (&(DumpedLock){queue, thread, thread_dump_find(dump, queue->holder)}), 1);
    }
    g_array_sort(locks, compare_locks);
    return locks;
}

static const DumpedThread *awaited_by(const ThreadDump *dump, const DumpedThread *thread) {
    return thread->awaited ? thread_dump_find(dump, thread->awaited) : NULL;
}

// Each thread waits for at most one other. So a walk from any thread either ends, or joins an
// earlier walk, or meets itself, and in the last case it has found a new circle.
GPtrArray *dump_deadlocks(const ThreadDump *dump) {
    GPtrArray *circles = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) start_of_walk = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (const DumpedThread, start, dump->threads) {
        const DumpedThread *at = start->awaited ? start : NULL;
        for (; at && !g_hash_table_contains(start_of_walk, at); at = awaited_by(dump, at))
            g_hash_table_insert(start_of_walk, (void *)at, (void *)start);
        if (!at || g_hash_table_lookup(start_of_walk, at) != start)
            continue;
        GPtrArray *circle = g_ptr_array_new();
        for (const DumpedThread *member = at; circle->len == 0 || member != at;
             member = awaited_by(dump, member))
            g_ptr_array_add(circle, (void *)member);
        g_ptr_array_add(circles, circle);
    }
    return circles;
}
