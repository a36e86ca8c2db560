#include "profile/abridge.h"

#define KEPT_AT_ROOT 128
#define KEPT_AT_LEAF 32
// Tables of callers need one call for each pair of functions. Past this many pairs in one stack,
// only the functions themselves are kept.
#define MAX_PAIRS 256

// The names are interned, so their addresses tell functions apart.
static void *pair_key(Text caller, Text callee) {
    return as_key(GPOINTER_TO_SIZE(caller) * UINT64_C(0x9e3779b97f4a7c15) +
                  GPOINTER_TO_SIZE(callee));
}

void abridge_stack(const ShownFrame *frames, size_t depth, const Frame *gap, ShownStack *out) {
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) pairs = g_hash_table_new(NULL, NULL);
    size_t next = 0; // the first frame that is neither kept nor left out yet
    for (size_t i = 0; i < depth; i++) {
        Text name = frames[i].frame->name;
        bool is_new = g_hash_table_add(functions, (void *)name);
        if (i > 0 && g_hash_table_size(pairs) < MAX_PAIRS)
            is_new |= g_hash_table_add(pairs, pair_key(frames[i - 1].frame->name, name));
        if (!is_new && i >= KEPT_AT_ROOT && i + KEPT_AT_LEAF < depth)
            continue;
        if (next + 1 < i)
            shown_stack_push(out, gap, NULL);
        if (next < i)
            shown_stack_append(out, frames[i - 1]);
        shown_stack_append(out, frames[i]);
        next = i + 1;
    }
}
