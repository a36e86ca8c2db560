#include "profile/summary.h"

// A server may start a thread for each request. Those past this many share one row.
#define MAX_THREADS 50000

static void owner_destroy(void *pointer) {
    Owner *owner = pointer;
    text_unref(owner->name);
    text_unref(owner->process);
    text_unref(owner->label);
    text_unref(owner->runtime);
    g_free(owner);
}

Summary *summary_create(void) {
    Summary *summary = g_new0(Summary, 1);
    summary->tree = call_tree_create_bounded(MERGE_BY_FUNCTION);
    summary->threads = g_hash_table_new_full(NULL, NULL, NULL, owner_destroy);
    summary->processes = g_hash_table_new_full(NULL, NULL, NULL, owner_destroy);
    summary->chains = deep_chains_create();
    summary->collector = collector_totals_create();
    return summary;
}

void summary_destroy(Summary *summary) {
    if (!summary)
        return;
    call_tree_destroy(summary->tree);
    g_hash_table_unref(summary->threads);
    g_hash_table_unref(summary->processes);
    g_hash_table_unref(summary->chains);
    g_hash_table_unref(summary->collector);
    g_free(summary);
}

static Owner *charge(GHashTable *owners, uint64_t key, const Sample *sample) {
    Owner *owner = table_slot(owners, as_key(key), sizeof *owner);
    if (!owner->name) {
        text_replace(&owner->process, text_ref(sample->process->name));
        owner->pid = sample->process->pid;
        owner->process_id = sample->process->id;
    }
    owner->weight += sample->weight;
    owner->gc_weight += sample->activity == ACTIVITY_GC ? sample->weight : 0;
    return owner;
}

static void charge_owners(Summary *summary, const Sample *sample) {
    Owner *process = charge(summary->processes, sample->process->id, sample);
    if (!process->name)
        process->name = sampled_process_title(sample->process);
    if (!process->runtime)
        process->runtime = text_ref(sample->process->runtime);

    // Haskell threads count up from 1, so OS threads are keyed down from the top.
    uint32_t id = sample->haskell_thread ? (uint32_t)sample->haskell_thread : ~sample->os_thread;
    uint64_t key = (uint64_t)sample->process->id << 32 | id;
    if (g_hash_table_size(summary->threads) >= MAX_THREADS &&
        !g_hash_table_contains(summary->threads, as_key(key))) {
        text_replace(&charge(summary->threads, 0, sample)->name, text_new("other threads"));
        return;
    }
    Owner *thread = charge(summary->threads, key, sample);
    if (!thread->name || (sample->label && thread->label != sample->label)) {
        thread->thread = sample->haskell_thread;
        text_replace(&thread->label, text_ref(sample->label));
        text_replace(&thread->name, sample_thread_name(sample));
    }
}

static void take(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    Summary *summary = context;
    call_tree_add(summary->tree, stack->frames, stack->depth, sample->weight);
    summary->weight += sample->weight;
    summary->by_activity[sample->activity] += sample->weight;
    sample_counts_add(&summary->counts, sample);
    charge_owners(summary, sample);
    summary->latest = MAX(summary->latest, sample->time);
    deep_chains_add(summary->chains, sample, stack->frames + root_count, stack->depth - root_count);
    name_shares_add(&summary->names, sample);
    collector_totals_add(summary->collector, sample);
    if (sample->activity == ACTIVITY_GC && sample->depth > 0 &&
        sample->stack[sample->depth - 1]->frames[0].kind == FRAME_KERNEL)
        summary->gc_in_kernel += sample->weight;
}

StackConsumer summary_consumer(Summary *summary) {
    return (StackConsumer){summary, take};
}

size_t summary_haskell_thread_count(const Summary *summary) {
    size_t count = 0;
    FOR_EACH_VALUE (const Owner *, owner, summary->threads)
        count += owner->thread != 0;
    return count;
}

static int compare_owners(const void *left, const void *right) {
    const Owner *a = *(Owner *const *)left;
    const Owner *b = *(Owner *const *)right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
}

GPtrArray *summary_threads(const Summary *summary) {
    return table_sorted_values(summary->threads, compare_owners);
}

GPtrArray *summary_processes(const Summary *summary) {
    return table_sorted_values(summary->processes, compare_owners);
}
