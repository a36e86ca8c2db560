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

static void chain_destroy(void *pointer) {
    DeepChain *chain = pointer;
    text_unref(chain->function);
    text_unref(chain->forced_by);
    g_free(chain);
}

static guint hash_chain(const void *chain) {
    return g_direct_hash(((const DeepChain *)chain)->function);
}

static gboolean same_chain(const void *left, const void *right) {
    const DeepChain *a = left;
    const DeepChain *b = right;
    return a->function == b->function && a->forced_by == b->forced_by;
}

Summary *summary_create(void) {
    Summary *summary = g_new0(Summary, 1);
    summary->tree = call_tree_create(MERGE_BY_FUNCTION);
    summary->threads = g_hash_table_new_full(NULL, NULL, NULL, owner_destroy);
    summary->processes = g_hash_table_new_full(NULL, NULL, NULL, owner_destroy);
    summary->chains = g_hash_table_new_full(hash_chain, same_chain, NULL, chain_destroy);
    return summary;
}

void summary_destroy(Summary *summary) {
    if (!summary)
        return;
    call_tree_destroy(summary->tree);
    g_hash_table_unref(summary->threads);
    g_hash_table_unref(summary->processes);
    g_hash_table_unref(summary->chains);
    g_free(summary);
}

static Owner *charge(GHashTable *owners, uint64_t key, const Sample *sample) {
    Owner *owner = g_hash_table_lookup(owners, as_key(key));
    if (!owner) {
        owner = g_new0(Owner, 1);
        owner->process = text_ref(sample->process->name);
        owner->pid = sample->process->pid;
        g_hash_table_insert(owners, as_key(key), owner);
    }
    owner->weight += sample->weight;
    owner->gc_weight += sample->activity == ACTIVITY_GC ? sample->weight : 0;
    return owner;
}

static void charge_owners(Summary *summary, const Sample *sample) {
    Owner *process = charge(summary->processes, sample->process->id, sample);
    if (!process->name)
        process->name = text_format("%s (pid %u)", or_empty(process->process), process->pid);
    if (!process->runtime)
        process->runtime = text_ref(sample->process->runtime);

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

static void charge_chain(Summary *summary, const ShownFrame *frames, size_t depth,
                         uint64_t weight) {
    size_t deepest = 0;
    for (size_t i = 1; i < depth; i++)
        deepest = frames[i].repeats > frames[deepest].repeats ? i : deepest;
    const ShownFrame *repeated = &frames[deepest];
    if (repeated->repeats < DEEP_CHAIN_FRAMES)
        return;
    size_t start = deepest;
    while (start > 0 && (frames[start - 1].repeats * 4ULL >= repeated->repeats ||
                         frames[start - 1].frame->name == repeated->frame->name))
        start--;
    DeepChain key = {repeated->frame->name, start > 0 ? frames[start - 1].frame->name : NULL};
    DeepChain *chain = g_hash_table_lookup(summary->chains, &key);
    if (!chain) {
        chain = g_memdup2(&key, sizeof key);
        text_ref(key.function);
        text_ref(key.forced_by);
        g_hash_table_add(summary->chains, chain);
    }
    chain->weight += weight;
    chain->frames += repeated->repeats;
    chain->updates += MIN(repeated->updates, repeated->repeats);
    chain->deepest = MAX(chain->deepest, repeated->repeats);
}

static void take(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    Summary *summary = context;
    call_tree_add(summary->tree, stack->frames, stack->depth, sample->weight);
    summary->weight += sample->weight;
    summary->by_activity[sample->activity] += sample->weight;
    sample_counts_add(&summary->counts, sample);
    charge_owners(summary, sample);
    charge_chain(summary, stack->frames + root_count, stack->depth - root_count, sample->weight);
    size_t leaf = stack->depth;
    while (leaf > 0 && stack->frames[leaf - 1].frame->kind != FRAME_HASKELL)
        leaf--;
    if (leaf > 0) {
        summary->haskell_leaves += sample->weight;
        if (stack->frames[leaf - 1].frame->quality == NAME_EXACT)
            summary->named_haskell_leaves += sample->weight;
    }
}

StackConsumer summary_consumer(Summary *summary) {
    return (StackConsumer){summary, take};
}

static GPtrArray *sorted_values(GHashTable *table, GCompareFunc compare) {
    GPtrArray *values = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);)
        g_ptr_array_add(values, value);
    g_ptr_array_sort(values, compare);
    return values;
}

static int compare_owners(const void *left, const void *right) {
    const Owner *a = *(Owner *const *)left;
    const Owner *b = *(Owner *const *)right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
}

static int compare_chains(const void *left, const void *right) {
    const DeepChain *a = *(DeepChain *const *)left;
    const DeepChain *b = *(DeepChain *const *)right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : strcmp(a->function, b->function);
}

GPtrArray *summary_threads(const Summary *summary) {
    return sorted_values(summary->threads, compare_owners);
}

GPtrArray *summary_processes(const Summary *summary) {
    return sorted_values(summary->processes, compare_owners);
}

GPtrArray *summary_chains(const Summary *summary) {
    return sorted_values(summary->chains, compare_chains);
}
