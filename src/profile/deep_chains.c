#include "profile/deep_chains.h"

#include "profile/tally.h"

#define LAZY_PERCENT 25

static void chain_destroy(void *pointer) {
    DeepChain *chain = pointer;
    text_unref(chain->function);
    text_unref(chain->forced_by);
    g_hash_table_unref(chain->builders);
    g_free(chain);
}

static guint hash_chain(const void *chain) {
    return g_direct_hash(((const DeepChain *)chain)->function);
}

static gboolean same_chain(const void *left, const void *right) {
    const DeepChain *a = left;
    const DeepChain *b = right;
    return a->function == b->function && a->forced_by == b->forced_by && a->is_cut == b->is_cut;
}

GHashTable *deep_chains_create(void) {
    return g_hash_table_new_full(hash_chain, same_chain, NULL, chain_destroy);
}

// A chain may be a cycle of several functions, each of which repeats about as often as the deepest.
// What forced it is the frame before them all.
static const Frame *find_forcer(const ShownFrame *frames, size_t deepest) {
    size_t start = deepest;
    while (start > 0 && (frames[start - 1].repeats * 4ULL >= frames[deepest].repeats ||
                         frames[start - 1].frame->name == frames[deepest].frame->name))
        start--;
    return start > 0 && frames[start - 1].frame->kind != FRAME_PSEUDO ? frames[start - 1].frame
                                                                      : NULL;
}

void deep_chains_add(GHashTable *chains, const Sample *sample, const ShownFrame *frames,
                     size_t depth) {
    size_t deepest = 0;
    for (size_t i = 1; i < depth; i++)
        deepest = frames[i].repeats > frames[deepest].repeats ? i : deepest;
    if (depth == 0 || frames[deepest].repeats < DEEP_CHAIN_FRAMES)
        return;
    const ShownFrame *repeated = &frames[deepest];
    const Frame *forcer = find_forcer(frames, deepest);
    DeepChain key = {repeated->frame->name, forcer ? forcer->name : NULL,
                     !forcer && sample->status != STACK_WHOLE};
    DeepChain *chain = g_hash_table_lookup(chains, &key);
    if (!chain) {
        chain = g_memdup2(&key, sizeof key);
        text_ref(key.function);
        text_ref(key.forced_by);
        chain->builders = tally_create();
        g_hash_table_add(chains, chain);
    }
    chain->weight += sample->weight;
    chain->frames += repeated->repeats;
    chain->updates += MIN(repeated->updates, repeated->repeats);
    chain->deepest = MAX(chain->deepest, repeated->repeats);
    // The runtime's ready-made thunks, such as stg_ap_2_upd, say nothing of who built them.
    if (sample->thunk && location_innermost(sample->thunk)->kind == FRAME_HASKELL)
        tally_add(chain->builders, location_innermost(sample->thunk)->name, 1);
}

static int compare_chains(const void *left, const void *right) {
    const DeepChain *a = *(DeepChain *const *)left;
    const DeepChain *b = *(DeepChain *const *)right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : strcmp(a->function, b->function);
}

GPtrArray *deep_chains_sorted(GHashTable *chains) {
    return table_sorted_values(chains, compare_chains);
}

bool deep_chain_is_lazy(const DeepChain *chain) {
    return percent_of(chain->updates, chain->frames) >= LAZY_PERCENT;
}

Text deep_chain_builder(const DeepChain *chain) {
    return deep_chain_is_lazy(chain) ? tally_heaviest(chain->builders, NULL) : NULL;
}

char *deep_chain_describe(const DeepChain *chain) {
    bool is_lazy = deep_chain_is_lazy(chain);
    GString *text = g_string_new("plain recursion");
    if (is_lazy)
        g_string_printf(text, "%.0f%% thunks", percent_of(chain->updates, chain->frames));
    if (chain->forced_by)
        g_string_append_printf(text, ", %s by %s", is_lazy ? "forced" : "called", chain->forced_by);
    if (deep_chain_builder(chain))
        g_string_append_printf(text, ", built by %s", deep_chain_builder(chain));
    g_string_append(text, chain->is_cut ? "; the rest of the stack is missing" : "");
    return g_string_free(text, false);
}
