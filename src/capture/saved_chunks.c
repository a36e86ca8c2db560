#include "capture/saved_chunks.h"

#include "capture/snapshot_view.h"
#include "rts/layout.h"

#include <stdatomic.h>
#include <xxhash.h>

typedef struct {
    ChunkKey key;
    SavedChunk *below;
    GList use; // in the order of use
} Entry;

struct SavedChunks {
    void (*forget)(void *context, const ChunkKey *key);
    void *context;
    size_t max_bytes;
    GHashTable *entries;
    GQueue by_use;
    SnapshotView view;
};

// Of all chunks. Entries share them, so no entry has a size of its own.
static atomic_size_t saved_bytes;

static void chunk_clear(void *pointer) {
    SavedChunk *chunk = pointer;
    saved_bytes -= chunk->size;
    saved_chunk_unref(chunk->next);
}

void saved_chunk_unref(SavedChunk *chunk) {
    if (chunk)
        g_atomic_rc_box_release_full(chunk, chunk_clear);
}

static SavedChunk *chunk_ref(SavedChunk *chunk) {
    return chunk ? g_atomic_rc_box_acquire(chunk) : NULL;
}

static guint hash_key(const void *key) {
    return (guint)XXH3_64bits(key, sizeof(ChunkKey));
}

static gboolean same_key(const void *a, const void *b) {
    return memcmp(a, b, sizeof(ChunkKey)) == 0;
}

static void entry_destroy(void *entry) {
    saved_chunk_unref(((Entry *)entry)->below);
    g_free(entry);
}

SavedChunks *saved_chunks_create(size_t max_bytes,
                                 void (*forget)(void *context, const ChunkKey *key),
                                 void *context) {
    SavedChunks *saved = g_new(SavedChunks, 1);
    *saved = (SavedChunks){forget, context, max_bytes,
                           g_hash_table_new_full(hash_key, same_key, NULL, entry_destroy)};
    return saved;
}

void saved_chunks_destroy(SavedChunks *saved) {
    if (!saved)
        return;
    g_hash_table_unref(saved->entries);
    snapshot_view_clear(&saved->view);
    g_free(saved);
}

// Makes it the last to be forgotten.
static Entry *use_entry(SavedChunks *saved, const ChunkKey *key, bool creates) {
    Entry *entry = g_hash_table_lookup(saved->entries, key);
    if (entry) {
        g_queue_unlink(&saved->by_use, &entry->use);
    } else if (creates) {
        entry = g_new(Entry, 1);
        *entry = (Entry){*key, .use = {entry}};
        g_hash_table_add(saved->entries, entry);
    }
    if (entry)
        g_queue_push_tail_link(&saved->by_use, &entry->use);
    return entry;
}

static void forget_oldest(SavedChunks *saved) {
    while (saved->by_use.length > MAX_NEW_CHUNK_KEYS + 1 &&
           (saved_bytes > saved->max_bytes || saved->by_use.length > MAX_SAVED_CHUNK_KEYS / 2)) {
        Entry *oldest = g_queue_pop_head_link(&saved->by_use)->data;
        saved->forget(saved->context, &oldest->key);
        g_hash_table_remove(saved->entries, oldest);
    }
}

// A chunk as the snapshot has it.
typedef struct {
    uint64_t address;
    uint64_t length;
    Bytes frames;
} CopiedChunk;

// The chunks below `top`, down to `last` or to the last that was copied.
static GArray *list_below(const SnapshotView *view, uint64_t top, uint64_t last) {
    GArray *chunks = g_array_new(false, false, sizeof(CopiedChunk));
    Memory memory = snapshot_view_memory(view);
    StackChunk chunk;
    bool is_read = snapshot_view_chunk(view, top, &chunk);
    for (uint64_t address = top; is_read && address != last && chunks->len < view->regions->len;) {
        is_read = memory_word(&memory, chunk.end - WORD, &address) &&
                  snapshot_view_chunk(view, address, &chunk);
        CopiedChunk copied = {address, chunk.end - chunk.sp, snapshot_view_from(view, chunk.sp)};
        copied.frames.size = MIN(copied.frames.size, copied.length);
        if (is_read)
            g_array_append_val(chunks, copied);
    }
    return chunks;
}

// From the bottom up, since each chunk points to the one below. Takes over `below`.
static void save_new(SavedChunks *saved, const ChunkKey *keys, size_t count, uint64_t last,
                     SavedChunk *below) {
    static uint64_t last_serial;
    g_autoptr(GArray) chunks = list_below(&saved->view, keys[0].chunk, last);
    for (guint i = chunks->len; i-- > 0;) {
        const CopiedChunk *copied = &g_array_index(chunks, CopiedChunk, i);
        SavedChunk *chunk = g_atomic_rc_box_alloc(sizeof *chunk + copied->frames.size);
        *chunk = (SavedChunk){++last_serial, below, copied->length, copied->frames.size,
                              copied->frames.size + (below ? below->size_to_bottom : 0)};
        if (chunk->size > 0)
            memcpy(chunk->frames, copied->frames.data, chunk->size);
        saved_bytes += chunk->size;
        below = chunk;
        uint64_t above = i > 0 ? g_array_index(chunks, CopiedChunk, i - 1).address : keys[0].chunk;
        if (count > 0 && keys[count - 1].chunk == above) {
            Entry *entry = use_entry(saved, &keys[--count], true);
            saved_chunk_unref(entry->below);
            entry->below = chunk_ref(chunk);
        }
    }
    forget_oldest(saved);
    saved_chunk_unref(below);
}

bool saved_chunks_link(SavedChunks *saved, Snapshot *snapshot) {
    ChunkKeys met = SNAPSHOT_GET(snapshot, ChunkKeys);
    const ChunkKey *keys = met.keys;
    size_t count = MIN(met.count, G_N_ELEMENTS(met.keys));
    if (count == 0)
        return true;
    snapshot_view_load(&saved->view, snapshot);
    SavedChunk *shared = NULL;
    if (met.is_shared) {
        const Entry *entry = use_entry(saved, &keys[--count], false);
        if (!entry) {
            // The BPF program now believes that we have what lies below the new keys too.
            for (size_t i = 0; i <= count; i++)
                saved->forget(saved->context, &keys[i]);
            snapshot->threads[0].is_cut = true;
            return false;
        }
        shared = entry->below;
        snapshot->shared_below = keys[count].chunk;
        snapshot->saved_chunks = GPOINTER_TO_SIZE(chunk_ref(shared));
    }
    if (count > 0)
        save_new(saved, keys, count, snapshot->shared_below, chunk_ref(shared));
    return true;
}
