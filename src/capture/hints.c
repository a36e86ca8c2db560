#include "capture/hints.h"

CodeHint capture_hints[CODE_HINT_COUNT];
static CodeHint *mirror;

// Most hints are there already. To write one again would take it out of the target's CPU's cache.
static void put(volatile CodeHint *table, uint64_t key, uint64_t hint) {
    volatile CodeHint *entry = &table[hint_slot(key)];
    if (entry->hint != hint || entry->check != (key ^ hint)) {
        entry->hint = hint;
        entry->check = key ^ hint;
    }
}

void hints_put(HintKind kind, uint64_t code, uint64_t hint) {
    put(capture_hints, hint_key(kind, code), hint | HINT_KNOWN);
    if (mirror)
        put(mirror, hint_key(kind, code), hint | HINT_KNOWN);
}

void hints_mirror_to(CodeHint *table) {
    mirror = table;
}

void hints_forget(void) {
    memset(capture_hints, 0, sizeof capture_hints);
}
