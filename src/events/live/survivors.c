// Nearly all objects die before their first collection, and their snapshots are never unwound.
// Those that survive it share one snapshot for each distinct stack. That is unwound again for each
// census, since locations do not last.
#include "events/live/survivors.h"

#include "object_table.h"

// Beyond this, objects with new stacks go without.
#define MOST_KEPT_BYTES (64 * MIB)
// Beyond this, the snapshots of young objects are unwound at once.
#define MOST_YOUNG_BYTES (8 * MIB)

#define FRAME_PINNED_BLOCKS "[pinned blocks]"
#define FRAME_NO_STACK "[stack not kept]"

typedef struct {
    uint64_t key;
    Capture *capture; // NULL for the two that stand for no stack
    size_t users;
    size_t weight; // in our own memory
    double bytes;  // in the census that is being added up
    uint64_t objects;
} Origin;

typedef struct {
    uint64_t number;
    Capture *capture; // until it has survived a collection
    Origin *origin;   // from then on
    double bytes;
    bool stands_for_block;
    bool is_young;
    uint64_t judged_at; // the time of the latest collection that found it alive
} Object;

struct SurvivorSet {
    const EventSetup *setup;
    const TrackedProcess *tracked;
    GHashTable *objects; // by number
    GQueue young;        // those that have been through no collection
    size_t young_bytes;  // of their snapshots
    GHashTable *origins; // by a hash of the stack
    size_t kept_bytes;   // of their snapshots
    Origin pinned;
    Origin stackless;
};

// Samples of unequal weights tell as much as fewer equal ones would: the square of their sum, over
// the sum of their squares. That number is shared out among the stacks, as their counts.
typedef struct {
    double count, sum, squares;
    double owed; // the fraction that no stack has had yet
} Worth;

static void origin_destroy(void *origin) {
    capture_destroy(((Origin *)origin)->capture);
    g_free(origin);
}

static void object_destroy(void *object) {
    g_clear_pointer(&((Object *)object)->capture, capture_destroy);
    g_free(object);
}

SurvivorSet *survivor_set_create(const EventSetup *setup, const TrackedProcess *tracked) {
    SurvivorSet *set = g_new(SurvivorSet, 1);
    *set = (SurvivorSet){setup, tracked, g_hash_table_new_full(NULL, NULL, NULL, object_destroy),
                         .origins = g_hash_table_new_full(NULL, NULL, NULL, origin_destroy)};
    return set;
}

void survivor_set_destroy(SurvivorSet *set) {
    g_queue_clear(&set->young);
    g_hash_table_unref(set->objects);
    g_hash_table_unref(set->origins);
    g_free(set);
}

static uint64_t number_in(const Capture *capture) {
    return SNAPSHOT_GET(capture->snapshot, FollowedObject).number;
}

void survivor_set_charge(SurvivorSet *set, const Capture *capture, double bytes,
                         bool stands_for_block) {
    Object *object = g_hash_table_lookup(set->objects, as_key(number_in(capture)));
    if (object) {
        object->bytes += bytes;
        object->stands_for_block = stands_for_block;
    }
}

static Bytes tags_of(const Snapshot *snapshot) {
    Cursor cursor = cursor_over(snapshot_region(snapshot, REGION_Survivors).bytes);
    cursor_bytes(&cursor, sizeof(Survivors));
    return cursor_rest(&cursor);
}

size_t survivors_count(const Snapshot *snapshot) {
    return tags_of(snapshot).size / WORD;
}

// NULL if its own snapshot was lost.
static Object *note_alive(const SurvivorSet *set, uint64_t tag, uint64_t time) {
    Object *object = g_hash_table_lookup(set->objects, as_key(tag >> HALVING_BITS));
    if (object)
        object->judged_at = time;
    return object;
}

static Origin *origin_of(SurvivorSet *set, Capture *capture) {
    Sample sample =
        emitter_build(set->setup->emitter, set->tracked, capture->snapshot, capture->map);
    uint64_t key = sample_origin_hash(&sample);
    Origin *origin = g_hash_table_lookup(set->origins, as_key(key));
    if (!origin && set->kept_bytes >= MOST_KEPT_BYTES)
        return &set->stackless;
    if (!origin) {
        origin = g_new(Origin, 1);
        *origin = (Origin){key, capture_ref(capture)};
        g_hash_table_insert(set->origins, as_key(key), origin);
        // A deep stack holds on to the chunks that it shares with others.
        set->kept_bytes += origin->weight = capture->snapshot->size + sample.depth * WORD;
    }
    return origin;
}

static void give_origin(SurvivorSet *set, Object *object) {
    if (object->origin)
        return;
    object->origin = origin_of(set, object->capture);
    object->origin->users++;
    g_clear_pointer(&object->capture, capture_destroy);
}

static void release_origin(SurvivorSet *set, Origin *origin) {
    if (origin && --origin->users == 0 && origin->capture) {
        set->kept_bytes -= origin->weight;
        g_hash_table_remove(set->origins, as_key(origin->key));
    }
}

void survivor_set_add(SurvivorSet *set, Capture *capture, double bytes) {
    uint64_t number = number_in(capture);
    if (!number || g_hash_table_contains(set->objects, as_key(number)))
        return;
    Object *object = g_new(Object, 1);
    *object = (Object){number, capture_ref(capture), .bytes = bytes, .is_young = true};
    g_hash_table_insert(set->objects, as_key(number), object);
    g_queue_push_tail(&set->young, object);
    set->young_bytes += capture->snapshot->size;
    if (set->young_bytes > MOST_YOUNG_BYTES)
        give_origin(set, object);
}

void survivor_set_judge_young(SurvivorSet *set, const Snapshot *snapshot) {
    Bytes tags = tags_of(snapshot);
    for (size_t at = 0; at + WORD <= tags.size; at += WORD)
        note_alive(set, load_u64(tags.data + at), snapshot->time);
    for (Object *object; (object = g_queue_pop_head(&set->young));) {
        object->is_young = false;
        if (object->judged_at == snapshot->time) {
            give_origin(set, object);
        } else {
            release_origin(set, object->origin);
            g_hash_table_remove(set->objects, as_key(object->number));
        }
    }
    set->young_bytes = 0;
}

static void send_origin(const SurvivorSet *set, Origin *origin, const char *name, uint64_t time,
                        Worth *worth) {
    static const Snapshot nothing = {.size = sizeof nothing,
                                     .capability_number = NO_CAPABILITY_NUMBER};
    Emitter *emitter = set->setup->emitter;
    const Capture *capture = origin->capture;
    Sample sample = emitter_build(emitter, set->tracked, capture ? capture->snapshot : &nothing,
                                  capture ? capture->map : set->tracked->map);
    if (!capture) {
        sample.depth = 0;
        sample_builder_add_leaf(&emitter->builder, &sample, name);
    }
    // The objects of many threads share the stack.
    sample.haskell_thread = 0;
    sample.os_thread = set->tracked->sampled.pid;
    sample.capability = NO_CAPABILITY;
    sample.count = origin->objects;
    if (!set->setup->request->argument && worth->squares > 0) {
        worth->owed +=
            (double)origin->objects / worth->count * worth->sum * worth->sum / worth->squares;
        sample.count = (uint64_t)worth->owed;
        worth->owed -= (double)sample.count;
    }
    emitter_send(emitter, set->setup->index, &sample, time, (uint64_t)(origin->bytes + 0.5));
    origin->bytes = 0;
    origin->objects = 0;
}

static void send_census(SurvivorSet *set, uint64_t time, Worth *worth) {
    bool is_empty = set->pinned.objects == 0;
    FOR_EACH_VALUE (Origin *, origin, set->origins) {
        is_empty &= origin->objects == 0;
        if (origin->objects > 0)
            send_origin(set, origin, NULL, time, worth);
    }
    if (set->pinned.objects > 0)
        send_origin(set, &set->pinned, FRAME_PINNED_BLOCKS, time, worth);
    if (set->stackless.objects > 0 || is_empty)
        send_origin(set, &set->stackless, set->stackless.objects ? FRAME_NO_STACK : "[nothing]",
                    time, worth);
}

static void drop_dead(SurvivorSet *set, uint64_t next_number, uint64_t time) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, set->objects);
    for (Object *object; g_hash_table_iter_next(&iterator, NULL, (void **)&object);) {
        if (object->is_young || object->number >= next_number || object->judged_at == time)
            continue;
        release_origin(set, object->origin);
        g_hash_table_iter_remove(&iterator);
    }
}

// Any one of a pinned block's objects keeps it alive, so who allocated the first is not to blame.
void survivor_set_judge_all(SurvivorSet *set, const Snapshot *snapshot, bool is_wanted) {
    Bytes tags = tags_of(snapshot);
    Worth worth = {.owed = 0.5};
    for (size_t at = 0; at + WORD <= tags.size; at += WORD) {
        uint64_t tag = load_u64(tags.data + at);
        const Object *object = note_alive(set, tag, snapshot->time);
        if (!is_wanted || !object || !object->origin || object->bytes <= 0)
            continue;
        Origin *origin = object->stands_for_block ? &set->pinned : object->origin;
        double bytes = object->bytes * (double)(UINT64_C(1) << tag % (1 << HALVING_BITS));
        worth.count++;
        worth.sum += bytes;
        worth.squares += bytes * bytes;
        origin->bytes += bytes;
        origin->objects++;
    }
    if (is_wanted)
        send_census(set, snapshot->time, &worth);
    drop_dead(set, SNAPSHOT_GET(snapshot, Survivors).next_number, snapshot->time);
}
