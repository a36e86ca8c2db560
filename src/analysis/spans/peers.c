#include "analysis/spans/peers.h"

#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/io_frames.h"

// Linux delays an acknowledgement for at least 40 ms, counted in ticks.
#define SHORTEST_NAGLE_DELAY (30 * MILLISECOND)

typedef struct {
    PeerWaits peer;
    LengthTally lengths;
    GHashTable *places;
    GHashTable *nagle_places;
} Gathered;

const char *peer_of_part(const char *part) {
    const char *prefix = &FRAME_WAITING_PREFIX[1];
    return g_str_has_prefix(part, prefix) ? part + strlen(prefix) : part;
}

static void peer_destroy(void *pointer) {
    PeerWaits *peer = pointer;
    text_unref(peer->name);
    lock_place_clear(&peer->place);
    lock_place_clear(&peer->nagle_place);
    g_free(peer);
}

static void add_wait(void *table, const Sample *sample, const ShownStack *stack,
                     size_t root_count) {
    if (sample->count == 0)
        return;
    Text leaf = location_innermost(sample->stack[sample->depth - 1])->name;
    Gathered *gathered = table_slot(table, leaf, sizeof *gathered);
    PeerWaits *peer = &gathered->peer;
    if (!gathered->places) {
        g_auto(Text) part = text_unbracketed(leaf);
        peer->name = text_new(peer_of_part(part));
        gathered->places = place_totals_create();
        gathered->nagle_places = place_totals_create();
    }
    place_totals_add(gathered->places, stack, sample->weight);
    if (sample->timing.flags & TIMING_UNFINISHED) {
        peer->unfinished += sample_stride(sample);
        peer->unfinished_time += sample->weight;
        return;
    }
    peer->timed++;
    length_tally_add(&gathered->lengths, sample->timing.length, sample_stride(sample));
    if (!(sample->timing.flags & TIMING_HELD_BY_NAGLE) ||
        sample->timing.length < SHORTEST_NAGLE_DELAY)
        return;
    peer->nagle_count += sample_stride(sample);
    peer->nagle_time += sample->weight;
    place_totals_add(gathered->nagle_places, stack, sample->weight);
}

static int compare_peers(const void *left, const void *right) {
    const PeerWaits *a = *(PeerWaits *const *)left;
    const PeerWaits *b = *(PeerWaits *const *)right;
    int order =
        COMPARE(b->lengths.total + b->unfinished_time, a->lengths.total + a->unfinished_time);
    return order ? order : g_strcmp0(a->name, b->name);
}

GPtrArray *peers_of(const Source *source) {
    Source io;
    if (!source_find_event(source, EVENT_IO, &io))
        return NULL;
    g_autoptr(GHashTable) by_leaf = g_hash_table_new(NULL, NULL);
    source_replay(&io, (StackConsumer){by_leaf, add_wait});
    GPtrArray *peers = g_ptr_array_new_with_free_func(peer_destroy);
    FOR_EACH_VALUE (Gathered *, gathered, by_leaf) {
        gathered->peer.lengths = length_tally_finish(&gathered->lengths);
        gathered->peer.place = place_totals_heaviest(gathered->places);
        gathered->peer.nagle_place = place_totals_heaviest(gathered->nagle_places);
        g_hash_table_unref(gathered->places);
        g_hash_table_unref(gathered->nagle_places);
        g_ptr_array_add(peers, gathered);
    }
    g_ptr_array_sort(peers, compare_peers);
    return peers;
}

// The budget is for all processes together, so which of them has told of it does not matter.
bool peers_are_estimated(const Source *source, const GPtrArray *peers) {
    bool is_estimated = false;
    FOR_EACH (const PeerWaits *, peer, peers)
        is_estimated |= peer->timed < peer->lengths.count;
    FOR_EACH_ELEMENT (const MetricSet, set, source->recording->metrics)
        is_estimated |= strcmp(set->topic, TOPIC_THINNED) == 0 &&
                        selector_holds(source->selector, set->time, NULL);
    return is_estimated;
}

char *peer_waits_describe(const PeerWaits *peer) {
    g_autofree char *place = lock_place_describe(&peer->place);
    g_autofree char *unfinished =
        peer->unfinished
            ? g_strdup_printf(
                  "%s more still waiting after %s%s", spell_count(peer->unfinished).text,
                  spell_time(peer->unfinished_time / peer->unfinished).text, place ? "; " : "")
            : NULL;
    return g_strconcat(or_empty(unfinished), place ? "mostly in " : NULL, place, NULL);
}
