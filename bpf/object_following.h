// Follows chosen objects through collections, for sampler.bpf.c and probes.h.
//
// A collection calls gcStableNameTable once it has copied all that is alive, and before it frees
// anything (rts/sm/GC.c). At that moment each object's fate can be read, as isAlive does. If its
// block is marked as evacuated, it has stayed in place. If not, it is dead, unless its header has
// become the odd address of its copy. A large object is never copied.
#pragma once

#include "object_table.h"
#include "probe_types.h"
#include "watch_hit.h"

enum {
    LONGEST_SOUGHT_OBJECT = 128, // in words
    // User space holds each object's snapshot until it hears of its fate.
    MOST_UNTOLD_OBJECTS = 32,
    CROWDING_STEP = (MAX_FOLLOWED_OBJECTS - MOST_SURVIVORS) / 16,
};

const volatile __u8 follows_objects;

// User space sets the size of its values, if it wants any.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} object_tables SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_OBJECT_TABLES);
    __type(key, ObjectTableKey);
    __type(value, __u32);
} object_table_numbers SEC(".maps");

CAPTURE_INLINE void count_loss(__u64 trigger);

CAPTURE_INLINE ObjectTable *object_table(__u32 pid, __u32 trigger) {
    ObjectTableKey key = {pid, trigger};
    const __u32 *number = follows_objects ? bpf_map_lookup_elem(&object_table_numbers, &key) : NULL;
    return number ? bpf_map_lookup_elem(&object_tables, number) : NULL;
}

static __attribute__((noinline)) __u32 count_collections(const ObjectTable *table) {
    __u32 count = 0;
    for (__u64 i = 0; i < MAX_FOLLOWED_GENERATIONS && i < table->generation_count; i++)
        count += (__u32)user_word(table->generations + i * table->generation_bytes +
                                  GENERATION_COLLECTIONS);
    return count;
}

// By a hash, so that a rhythm in the program's allocation cannot match the choice.
CAPTURE_INLINE int outlasts_halvings(ObjectTable *table, __u64 number, __u64 halvings) {
    if (halvings > table->most_halvings)
        table->most_halvings = halvings;
    __u64 hash = (number + table->salt) * 0x9e3779b97f4a7c15ULL;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
    return (hash >> 32 & ((1ULL << halvings % 32) - 1)) == 0;
}

// False if the object is not followed.
static __attribute__((noinline)) int follow_object(CaptureState *state, ObjectTable *table,
                                                   __u64 address) {
    FollowedObject followed = {__sync_fetch_and_add(&table->last_number, 1) + 1};
    // Only a collection makes room. Until then, ever fewer are taken up, and each counts for more.
    __u64 crowding =
        table->count > MOST_SURVIVORS ? (table->count - MOST_SURVIVORS) / CROWDING_STEP : 0;
    __u64 halvings = (table->halvings + crowding) % (1 << HALVING_BITS);
    if (table->end || !outlasts_halvings(table, followed.number, halvings))
        return 0;
    __u64 at = __sync_fetch_and_add(&table->count, 1);
    if (at >= MAX_FOLLOWED_OBJECTS) {
        count_loss(state->snapshot.trigger);
        return 0;
    }
    if (at == 0)
        table->collections = count_collections(table);
    KEEP_CHECKED(at);
    table->entries[at % MAX_FOLLOWED_OBJECTS] =
        (FollowedEntry){address, followed.number << HALVING_BITS | halvings};
    CAPTURE_PUT(state, FollowedObject, followed);
    return 1;
}

// At a PROBE_HEAP_CHECK or a PROBE_BUILDING.
CAPTURE_INLINE int follow_built_object(CaptureState *state, ProbeCookie cookie) {
    const __u64 *registers = state->snapshot.registers;
    ObjectTable *table = object_table(state->snapshot.pid, cookie.trigger);
    // Until user space has found the runtime there is no table. It learns of the miss from a
    // snapshot that has no FollowedObject.
    if (!table)
        return 1;
    state->snapshot.weight = (__u64)WORD * cookie.object_words;
    return follow_object(state, table, registers[STG_HP] - (__u64)WORD * cookie.words_below);
}

typedef struct {
    CaptureState *state;
    __u64 address;
    __u64 header;
} HeaderSearch;

// Code writes an object from its start. Only a thunk's second word may still hold an old header.
static long seek_header(__u64 index, HeaderSearch *search) {
    CaptureState *state = search->state;
    __u64 at = search->address - index * WORD;
    if (at / BLOCK_BYTES != search->address / BLOCK_BYTES)
        return LOOP_STOP;
    __u32 type = type_at(state, at);
    if (type == TYPE_INVALID_OBJECT || type >= CLOSURE_TYPE_COUNT)
        return LOOP_GO_ON;
    __u64 before = at - WORD - state->snapshot.header_extra;
    search->header = at != search->address && is_thunk_header(state, before) ? before : at;
    return LOOP_STOP;
}

CAPTURE_INLINE __u64 start_of_object(CaptureState *state, __u64 address) {
    HeaderSearch search = {state, address, address};
    bpf_loop(LONGEST_SOUGHT_OBJECT, seek_header, &search, 0);
    return search.header;
}

// After capture_watch_hit. The runtime's own allocations are watched at its counters: see
// events/alloc/allocation_watcher.c. Each such hit is for the first object in a new block.
// The hit must come after its write.
CAPTURE_INLINE void follow_watched_object(CaptureState *state, __u64 address) {
    const Snapshot *snapshot = &state->snapshot;
    ObjectTable *table = object_table(snapshot->pid, snapshot->trigger);
    if (!table || snapshot->thread_count == 0 || !snapshot->threads[0].is_running)
        return;
    __u64 field = address - snapshot->capability;
    __u64 object = 0;
    if (address == table->generations + GENERATION_NEW_LARGE_WORDS)
        object = peek(state, peek(state, table->generations + GENERATION_LARGE_OBJECTS));
    else if (field == CAPABILITY_CURRENT_ALLOC || field == table->pinned_offset)
        object = peek(state, peek(state, address));
    else if (snapshot->weight && snapshot->registers[STG_HP] - address < BLOCK_BYTES)
        object = start_of_object(state, address);
    if (object)
        follow_object(state, table, object);
}

typedef struct {
    ObjectTable *table;
    __u64 *tags;
} TableLoop;

// Its generation's number in the low half, and its flags in the top quarter.
CAPTURE_INLINE __u64 block_facts(__u64 address) {
    return user_word(BLOCK_DESCRIPTOR(address) + BLOCK_GENERATION_NUMBER);
}

CAPTURE_INLINE __u64 flags_in(__u64 facts) {
    return facts >> 8 * (BLOCK_FLAGS - BLOCK_GENERATION_NUMBER);
}

static long judge_object(__u64 index, TableLoop *loop) {
    ObjectTable *table = loop->table;
    FollowedEntry entry = table->entries[(table->first_judged + index) % MAX_FOLLOWED_OBJECTS];
    __u64 facts = block_facts(entry.address);
    if (!(flags_in(facts) & (BF_EVACUATED | BF_MARKED))) {
        __u64 header = flags_in(facts) & BF_LARGE ? 0 : user_word(entry.address);
        if (header % 2 == 0)
            return LOOP_GO_ON;
        entry.address = header - 1;
        facts = block_facts(entry.address);
    }
    if (flags_in(facts) & (BF_MARKED | BF_NONMOVING)) {
        table->end = flags_in(facts) & BF_NONMOVING ? ENDED_BY_NONMOVING : ENDED_BY_COMPACTION;
        return LOOP_STOP;
    }
    table->has_news |= entry.tag >> HALVING_BITS > table->told_number;
    __u64 at = table->kept++;
    if ((__u16)facts + 1 == table->generation_count) {
        table->entries[at % MAX_FOLLOWED_OBJECTS] =
            table->entries[table->old_count % MAX_FOLLOWED_OBJECTS];
        at = table->old_count++;
    }
    KEEP_CHECKED(at);
    table->entries[at % MAX_FOLLOWED_OBJECTS] = entry;
    return LOOP_GO_ON;
}

static long halve_object(__u64 index, TableLoop *loop) {
    ObjectTable *table = loop->table;
    FollowedEntry entry = table->entries[index % MAX_FOLLOWED_OBJECTS];
    if (index == table->first_judged)
        table->old_count = table->kept;
    if (!outlasts_halvings(table, entry.tag >> HALVING_BITS, table->halvings))
        return LOOP_GO_ON;
    if (entry.tag % (1 << HALVING_BITS) < table->halvings)
        entry.tag = entry.tag >> HALVING_BITS << HALVING_BITS | table->halvings;
    table->entries[table->kept++ % MAX_FOLLOWED_OBJECTS] = entry;
    return LOOP_GO_ON;
}

// Afterwards all are told of again, since they have moved in the table.
CAPTURE_INLINE void halve_objects(TableLoop *loop) {
    ObjectTable *table = loop->table;
    table->halvings++;
    table->kept = 0;
    table->first_judged = table->old_count;
    bpf_loop(table->count, halve_object, loop, 0);
    if (table->first_judged == table->count)
        table->old_count = table->kept;
    table->count = table->kept;
    table->first_judged = 0;
}

// At a PROBE_SURVIVORS. Returns whether there is something to tell.
static __attribute__((noinline)) int follow_collection(__u32 pid, __u32 trigger) {
    ObjectTable *table = object_table(pid, trigger);
    if (!table || table->end)
        return 0;
    // Objects may have been taken up before this probe was in place.
    __u32 collections = count_collections(table);
    if (table->count > 0 && collections != (__u32)table->collections) {
        table->end = table->has_seen_collection ? ENDED_BY_MISSED_COLLECTION : FOLLOWING_GOES_ON;
        table->count = table->old_count = 0;
    }
    table->collections = collections + 1;
    table->has_seen_collection = 1;
    __u64 end = table->generations + table->generation_count * table->generation_bytes;
    table->is_major =
        table->generation_count == 1 || user_word(end - GENERATION_OLD_BLOCKS_FROM_END);
    if (table->is_major)
        table->old_count = 0;
    table->first_judged = table->kept = table->old_count;
    table->has_news = 0;
    __u64 count = table->count < MAX_FOLLOWED_OBJECTS ? table->count : MAX_FOLLOWED_OBJECTS;
    TableLoop loop = {table};
    bpf_loop(count - table->first_judged, judge_object, &loop, 0);
    table->count = table->kept;
    if (table->count > MOST_SURVIVORS)
        halve_objects(&loop);
    else if (table->is_major && table->halvings > 0 && table->count < MOST_SURVIVORS / 4)
        table->halvings--;
    // User space forgets the dead only when it is told of all the living, and major collections may
    // be days apart.
    if (table->last_number - table->listed_number > MAX_FOLLOWED_OBJECTS)
        table->first_judged = 0;
    return table->is_major || collections < EARLY_COLLECTIONS || table->has_news || table->end ||
           table->last_number - table->told_number >= MOST_UNTOLD_OBJECTS;
}

static long copy_tag(__u64 index, TableLoop *loop) {
    const ObjectTable *table = loop->table;
    loop->tags[index % MAX_FOLLOWED_OBJECTS] =
        table->entries[(table->first_judged + index) % MAX_FOLLOWED_OBJECTS].tag;
    return LOOP_GO_ON;
}

// The snapshot has nothing else, and so has room for every tag.
CAPTURE_INLINE int capture_survivors(CaptureState *state) {
    _Static_assert(MAX_FOLLOWED_OBJECTS * WORD < MAX_C_STACK_BYTES, "the tags have room");
    ObjectTable *table = object_table(state->snapshot.pid, state->snapshot.trigger);
    if (!table)
        return 0;
    Survivors *survivors = (Survivors *)(capture_data(state) + sizeof(SnapshotRegion));
    __u64 count = table->end ? 0 : table->count - table->first_judged;
    TableLoop loop = {table, survivors->tags};
    bpf_loop(count, copy_tag, &loop, 0);
    table->told_number = table->last_number;
    survivors->next_number = table->last_number + 1;
    survivors->is_major = (__u8)table->is_major;
    survivors->is_early = table->collections <= EARLY_COLLECTIONS;
    survivors->has_all_tags = table->first_judged == 0;
    if (survivors->has_all_tags)
        table->listed_number = table->last_number;
    survivors->most_halvings = (__u8)table->most_halvings;
    survivors->end = (__u32)table->end;
    region_keep(state, survivors, REGION_Survivors, sizeof *survivors + WORD * count);
    return 1;
}
