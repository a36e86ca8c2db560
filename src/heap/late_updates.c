// When an old thunk is updated, the runtime puts it on its list of old closures that may point to
// young ones, whatever its value (updateWithIndirection, in rts/Updates.h). It stays there at least
// until the next collection. The blocks of all that was on the list at the pause were read in the
// pause, so a thunk in any other block that turns up there was updated afterwards.
//
// The list is read while the program runs. Only the updates between the last look and a collection
// escape it.
#include "heap/late_updates.h"

#include "base/clock.h"
#include "rts/gc_roots.h"

#define SHORTEST_REST (30 * MICROSECOND)
// With many capabilities a look is slow, and the rest after it is this many times as long.
#define REST_PER_LOOK 2
// These take 32 MiB. Any further update is taken to have come before the pause.
#define MOST_SAVED_THUNKS (1U << 20)

typedef struct {
    uint64_t *thunk;
    size_t target;
    uint64_t header;
    uint64_t first_field;
} SavedThunk;

struct LateUpdates {
    const HeapCopy *copy;
    GArray *entries;      // of uint64_t: those of the last look
    GArray *saved;        // of SavedThunk
    uint8_t *late;        // a bit for each word of the copy
    uint64_t *newest;     // see gc_roots_remembered
    uint32_t collections; // at the last look
    bool is_following;    // that look succeeded
    uint64_t next_look;
};

LateUpdates *late_updates_create(const HeapCopy *copy) {
    LateUpdates *updates = g_new(LateUpdates, 1);
    *updates = (LateUpdates){copy, g_array_new(false, false, sizeof(uint64_t)),
                             g_array_new(false, false, sizeof(SavedThunk)),
                             g_malloc0(copy->size / WORD / CHAR_BIT),
                             g_new0(uint64_t, copy->runtime->capability_count)};
    return updates;
}

void late_updates_destroy(LateUpdates *updates) {
    g_array_unref(updates->entries);
    g_array_unref(updates->saved);
    g_free(updates->late);
    g_free(updates->newest);
    g_free(updates);
}

// A collection makes a new list, and frees the old one's blocks. So what was read during one may be
// anything, and after one the list is read from its start.
static bool read_new_entries(LateUpdates *updates) {
    const Runtime *runtime = updates->copy->runtime;
    const Memory *memory = &updates->copy->target->source->memory;
    uint32_t collections = runtime_all_collections(runtime, memory);
    if (!updates->is_following || collections != updates->collections)
        memset(updates->newest, 0, runtime->capability_count * sizeof *updates->newest);
    updates->collections = collections;
    updates->is_following = !gc_is_collecting_any(runtime, memory) &&
                            gc_roots_remembered(runtime, memory, updates->newest,
                                                g_array_set_size(updates->entries, 0)) &&
                            !gc_is_collecting_any(runtime, memory) &&
                            runtime_all_collections(runtime, memory) == collections;
    return updates->is_following;
}

void late_updates_look(LateUpdates *updates) {
    const HeapCopy *copy = updates->copy;
    uint64_t started = clock_now();
    if (started < updates->next_look)
        return;
    guint count = read_new_entries(updates) ? updates->entries->len : 0;
    for (guint i = 0; i < count; i++) {
        uint64_t word = (g_array_index(updates->entries, uint64_t, i) - copy->base) / WORD;
        if (word < copy->size / WORD)
            updates->late[word / CHAR_BIT] |= (uint8_t)(1U << word % CHAR_BIT);
    }
    uint64_t now = clock_now();
    updates->next_look = now + MAX(SHORTEST_REST, REST_PER_LOOK * (now - started));
}

void late_updates_save(LateUpdates *updates, uint64_t *thunk, size_t target) {
    SavedThunk saved = {thunk, target, thunk[0], thunk[target]};
    bool is_in_heap = (uintptr_t)thunk - (uintptr_t)updates->copy->bytes < updates->copy->size;
    if (is_in_heap && updates->saved->len < MOST_SAVED_THUNKS)
        g_array_append_val(updates->saved, saved);
}

void late_updates_undo(LateUpdates *updates) {
    updates->next_look = 0;
    late_updates_look(updates);
    for (guint i = 0; i < updates->saved->len; i++) {
        const SavedThunk *saved = &g_array_index(updates->saved, SavedThunk, i);
        size_t word = (size_t)((uint8_t *)saved->thunk - updates->copy->bytes) / WORD;
        if (updates->late[word / CHAR_BIT] >> word % CHAR_BIT & 1) {
            saved->thunk[0] = saved->header;
            saved->thunk[saved->target] = saved->first_field;
        }
    }
}
