// Counts at each collection how the bytes since the last were allocated, for probes.h.
//
// The runtime counts the words of new large objects, and keeps the blocks that it has filled with
// pinned objects on a list. A block that it takes for small arrays moves to the front of its
// nursery's list, so those are the ones before the block that was first when the nursery was empty.
// What remains of the runtime's total was allocated by compiled code.
#pragma once

#include "lifecycle.h"
#include "probe_types.h"

enum { MAX_WALKED_BLOCKS = 1 << 18 };

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, AllocationTally);
} allocation_tallies SEC(".maps"); // user space adds the entries

typedef struct {
    const RuntimeFacts *facts;
    AllocationTally *tally;
} TallyLoop;

// Descriptors lie side by side, and a list mostly runs through neighbours, so one read gets many.
static long add_block(__u64 index, TallyLoop *loop) {
    AllocationTally *tally = loop->tally;
    __u64 block = tally->block;
    __u64 first = block - block % sizeof tally->held;
    if (block == tally->end || !block || ++tally->steps > MAX_WALKED_BLOCKS)
        return LOOP_STOP;
    if (first != tally->held_address &&
        bpf_probe_read_user(tally->held, sizeof tally->held, (const void *)first))
        return LOOP_STOP;
    tally->held_address = first;
    const __u64 *fields = tally->held[block / DESCRIPTOR_BYTES % HELD_DESCRIPTORS];
    __u64 used = fields[BLOCK_FREE / WORD] - fields[BLOCK_START / WORD];
    if (used > BLOCK_BYTES)
        return LOOP_STOP;
    tally->sum += used;
    tally->block = fields[BLOCK_LINK / WORD];
    return LOOP_GO_ON;
}

// A list that does not lead to `end` spoils the count.
CAPTURE_INLINE long add_list(TallyLoop *loop, __u64 block, __u64 end, AllocationKind kind) {
    AllocationTally *tally = loop->tally;
    tally->block = block;
    tally->end = end;
    tally->sum = 0;
    bpf_loop(MAX_WALKED_BLOCKS, add_block, loop, 0);
    tally->cycle_bytes[kind] += tally->sum;
    tally->is_cycle_counted = tally->block == end;
    return tally->is_cycle_counted ? LOOP_GO_ON : LOOP_STOP;
}

// The list of full blocks is the field after that of the block in use.
static long add_pinned_blocks(__u64 index, TallyLoop *loop) {
    __u64 capability = loop->facts->capabilities[index % MAX_NOTED_CAPABILITIES];
    return add_list(loop, user_word(capability + loop->facts->pinned_offset + WORD), 0,
                    ALLOCATED_PINNED);
}

static long add_array_blocks(__u64 index, TallyLoop *loop) {
    return add_list(loop, user_word(loop->facts->nurseries + index * NURSERY_BYTES),
                    loop->tally->first_blocks[index % MAX_NOTED_NURSERIES], ALLOCATED_ARRAY);
}

static long note_first_block(__u64 index, TallyLoop *loop) {
    loop->tally->first_blocks[index % MAX_NOTED_NURSERIES] =
        user_word(loop->facts->nurseries + index * NURSERY_BYTES);
    return LOOP_GO_ON;
}

CAPTURE_INLINE void count_cycle(TallyLoop *loop) {
    AllocationTally *tally = loop->tally;
    tally->steps = tally->held_address = tally->cycle_bytes[ALLOCATED_PINNED] =
        tally->cycle_bytes[ALLOCATED_ARRAY] = 0;
    tally->cycle_bytes[ALLOCATED_LARGE] = WORD * user_word(loop->facts->large_counter);
    bpf_loop(loop->facts->capability_count, add_pinned_blocks, loop, 0);
    if (tally->is_cycle_counted)
        bpf_loop(loop->facts->nursery_count, add_array_blocks, loop, 0);
}

// The probes were off since the last window, to keep their budget. That window is a sample of the
// program's time, so each kind is taken to have gone on at the rate that it had there.
CAPTURE_INLINE void start_window(AllocationTally *tally, __u32 window, __u64 time) {
    __u64 length = tally->counts.time - tally->window_start;
    __u64 running = length > tally->window_cost ? length - tally->window_cost : 0;
    __u64 sixteenths = running ? 16 * (time - tally->counts.time) / running : 0;
    for (int kind = 0; kind < ALLOCATION_KIND_COUNT; kind++) {
        tally->counts.bytes[kind] += tally->window_bytes[kind] * sixteenths / 16;
        tally->window_bytes[kind] = 0;
    }
    tally->window = window;
    tally->window_start = time;
    tally->window_cost = 0;
}

CAPTURE_INLINE void add_cycle(AllocationTally *tally, __u64 total) {
    for (int kind = ALLOCATION_KIND_COUNT; kind-- > 0;) {
        __u64 bytes = tally->cycle_bytes[kind];
        bytes = kind == ALLOCATED_INLINE || bytes > total ? total : bytes;
        total -= bytes;
        tally->counts.bytes[kind] += bytes;
        tally->window_bytes[kind] += bytes;
    }
}

CAPTURE_INLINE AllocationTally *tally_allocation(__u32 pid, ProbeCookie cookie, __u64 time) {
    TallyLoop loop = {bpf_map_lookup_elem(&runtime_facts, &pid),
                      bpf_map_lookup_elem(&allocation_tallies, &pid)};
    AllocationTally *tally = loop.tally;
    if (!loop.facts || !tally || !loop.facts->nursery_count || !loop.facts->capability_count)
        return NULL;
    if (cookie.kind == PROBE_NURSERY_FULL) {
        tally->is_cycle_counted = 0;
        if (tally->window == cookie.window)
            count_cycle(&loop);
        return tally;
    }
    __u64 allocated = allocated_bytes(loop.facts);
    if (!allocated)
        return tally;
    if (tally->window != cookie.window)
        start_window(tally, cookie.window, time);
    else if (tally->is_cycle_counted && allocated > tally->counts.allocated)
        add_cycle(tally, allocated - tally->counts.allocated);
    tally->is_cycle_counted = 0;
    tally->counts.time = time;
    tally->counts.allocated = allocated;
    bpf_loop(loop.facts->nursery_count, note_first_block, &loop, 0);
    return tally;
}
