// Spares a sample the copying of stack chunks that an earlier one has sent, for sampler.bpf.c.
//
// A thread changes only the top chunk of its stack. To reach a lower one it must first pop the
// chunks above, and a chunk that has been popped is garbage (threadStackUnderflow, in
// rts/Threads.c). So for as long as one chunk stays on the stack, the frames in all chunks below it
// stay the same.
//
// A chunk is a large object, which is never moved, and whose address can be reused only after a
// collection of its generation. Its address, its generation and the count of such collections
// therefore tell it from every other chunk, and are its key. A table remembers the keys below which
// user space has been sent everything (src/capture/saved_chunks.c).
#pragma once

const volatile __u8 checks_sharing; // copy everything anyway, so that user space can compare

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_SAVED_CHUNK_KEYS);
    __type(key, ChunkKey);
    __type(value, SentBelow);
} sent_chunks SEC(".maps");

// False unless the chunk starts a block of its own, as a large object does, in a heap of at most
// three generations.
CAPTURE_INLINE int read_chunk_key(CaptureState *state, __u64 chunk, ChunkKey *key) {
    __u64 descriptor[BLOCK_GENERATION / WORD + 1];
    if (!capture_read(state, BLOCK_DESCRIPTOR(chunk), descriptor, sizeof descriptor) ||
        descriptor[BLOCK_START / WORD] != chunk)
        return 0;
    __u64 generation = descriptor[BLOCK_GENERATION / WORD];
    *key = (ChunkKey){state->snapshot.start_time + state->snapshot.exec_count, chunk, generation,
                      state->snapshot.pid};
    // The runtime counts a collection only for the oldest generation that it takes in.
    for (int i = 0; i < 3; i++) {
        __u64 fields[2];
        _Static_assert(GENERATION_COLLECTIONS == GENERATION_NEXT + WORD, "they are read together");
        if (!capture_read(state, generation + GENERATION_NEXT, fields, sizeof fields))
            return 0;
        key->collections += (__u32)fields[1];
        if (fields[0] == generation)
            return 1;
        generation = fields[0];
    }
    return 0;
}

// A stack that was cut is worth copying again once it has become much shallower, and none may grow
// far past the limit by sharing.
CAPTURE_INLINE int is_worth_sharing(const CaptureState *state, const SentBelow *sent) {
    __u64 total = state->used + sent->bytes;
    return sent->is_cut ? total >= max_stack / 2 && total <= max_stack + max_stack / 4
                        : total <= max_stack;
}

// Called when `chunk` has been copied and more lie below it. True if those need not be.
static __attribute__((noinline)) int share_below(CaptureState *state, __u64 chunk) {
    Sharing *sharing = &state->sharing;
    __u64 count = sharing->met.count;
    KEEP_CHECKED(count);
    if (!sharing->is_allowed || sharing->met.is_shared || count > MAX_NEW_CHUNK_KEYS)
        return 0;
    ChunkKey *key = &sharing->met.keys[count];
    if (!read_chunk_key(state, chunk, key))
        return 0;
    const SentBelow *sent = bpf_map_lookup_elem(&sent_chunks, key);
    if (sent && is_worth_sharing(state, sent)) {
        // A page that could not be read has left a hole in the chunks above, so they must not be
        // kept.
        if (state->faults > 0) {
            sharing->met.keys[0] = *key;
            sharing->met.count = 0;
            count = 0;
        }
        sharing->met.is_shared = 1;
        sharing->found = *sent;
        sharing->used_at[count] = state->used;
        sharing->met.count++;
        state->is_cut = sent->is_cut && !checks_sharing;
        return !checks_sharing;
    }
    // The last place is kept for the key that ends the search.
    if (count < MAX_NEW_CHUNK_KEYS) {
        sharing->used_at[count] = state->used;
        sharing->met.count++;
    }
    return 0;
}

// Adds the keys to the snapshot. A stack that shares nothing is not offered for sharing if a later
// sample could do better: if a page could not be read, or it was cut only for lack of time. Nor is
// one that C has started, since a sample learns only from the bottom frame that it must copy the C
// stack too.
CAPTURE_INLINE void sharing_finish(CaptureState *state) {
    Sharing *sharing = &state->sharing;
    if (sharing->met.count == 0)
        return;
    if (!sharing->met.is_shared && (state->faults > 0 || state->was_called_from_c ||
                                    (state->is_cut && state->stack_budget < max_stack))) {
        sharing->met.count = 0;
        return;
    }
    if (!sharing->met.is_shared) {
        sharing->found = (SentBelow){0, state->is_cut};
        sharing->end = state->used;
    } else {
        sharing->end = sharing->used_at[(sharing->met.count - 1) % (MAX_NEW_CHUNK_KEYS + 1)];
    }
    sharing->met.is_checked = checks_sharing;
    CAPTURE_PUT(state, ChunkKeys, sharing->met);
}

// Once the snapshot has been sent.
CAPTURE_INLINE void sharing_remember(CaptureState *state) {
    const Sharing *sharing = &state->sharing;
    for (__u32 i = 0; i < MAX_NEW_CHUNK_KEYS && i + sharing->met.is_shared < sharing->met.count;
         i++) {
        SentBelow sent = {sharing->found.bytes + sharing->end - sharing->used_at[i],
                          sharing->found.is_cut};
        bpf_map_update_elem(&sent_chunks, &sharing->met.keys[i], &sent, BPF_ANY);
    }
}
