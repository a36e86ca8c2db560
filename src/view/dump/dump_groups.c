#include "view/dump/dump_groups.h"

#include "analysis/threads/dump_locks.h"

void dump_fold_thread(const DumpedThread *thread, bool raw, ShownStack *out) {
    Sample sample = dumped_thread_sample(thread);
    out->depth = 0;
    fold_sample(&sample, &(FoldRules){raw}, out);
}

static void group_destroy(void *group) {
    g_ptr_array_unref(((ThreadGroup *)group)->threads);
    g_free(group);
}

// The sort is stable, so groups that tie stay in the order of their first threads.
static int compare_groups(const void *left, const void *right) {
    const ThreadGroup *a = *(ThreadGroup *const *)left;
    const ThreadGroup *b = *(ThreadGroup *const *)right;
    return a->is_urgent != b->is_urgent ? COMPARE(b->is_urgent, a->is_urgent)
                                        : COMPARE(b->threads->len, a->threads->len);
}

static char *key_of(const DumpedThread *thread, const ThreadGroup *group, const ShownStack *stack) {
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%d %p %p %d %d %d %" PRIu64, thread->state, (const void *)group->queue,
                    (const void *)thread->peer, group->is_urgent, thread->is_idle_manager,
                    thread->is_doomed, thread->state == THREAD_THROW_TO ? thread->awaited : 0);
    for (size_t i = 0; i < stack->depth; i++)
        g_string_append_printf(key, " %p:%u", (const void *)stack->frames[i].frame->name,
                               stack->frames[i].frame->line);
    return g_string_free(key, false);
}

GPtrArray *dump_groups(const ThreadDump *dump, bool raw, size_t lock_count) {
    g_autoptr(GArray) locks = dump_locks(dump);
    g_autoptr(GHashTable) queues = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < MIN(locks->len, lock_count); i++) {
        g_hash_table_add(queues, (void *)g_array_index(locks, DumpedLock, i).queue);
        g_hash_table_add(holders, (void *)g_array_index(locks, DumpedLock, i).holder);
    }
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_destroy);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(ShownStack) stack = {0};
    FOR_EACH_ELEMENT (DumpedThread, thread, dump->threads) {
        ThreadGroup wanted = {
            .queue = g_hash_table_contains(queues, thread->queue) ? thread->queue : NULL,
            .is_urgent = thread->state == THREAD_RUNNING || g_hash_table_contains(holders, thread)};
        dump_fold_thread(thread, raw, &stack);
        g_autofree char *key = key_of(thread, &wanted, &stack);
        ThreadGroup *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            wanted.threads = g_ptr_array_new();
            group = g_memdup2(&wanted, sizeof wanted);
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
        }
        g_ptr_array_add(group->threads, thread);
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}
