#include "events/requests/recent_requests.h"

#include "base/containers.h"

typedef struct {
    uint64_t start;
    uint64_t end; // UINT64_MAX until it is known
    Text route;
} Turn;

GHashTable *recent_requests_create(void) {
    return groups_create();
}

void recent_requests_begin(GHashTable *recent, uint32_t thread, uint64_t time, Text route) {
    g_array_append_vals(groups_at(recent, as_key(thread), sizeof(Turn)),
                        &(Turn){time, UINT64_MAX, route}, 1);
}

void recent_requests_end(GHashTable *recent, uint32_t thread, uint64_t time, Text route) {
    GArray *turns = g_hash_table_lookup(recent, as_key(thread));
    Turn *last = turns ? &g_array_index(turns, Turn, turns->len - 1) : NULL;
    if (last && last->end == UINT64_MAX)
        *last = (Turn){last->start, time, route};
}

Text recent_requests_at(GHashTable *recent, uint64_t thread, uint64_t time) {
    const GArray *turns = thread ? g_hash_table_lookup(recent, as_key(thread)) : NULL;
    size_t count = turns ? count_at_or_below(turns, time) : 0;
    const Turn *turn = count ? &g_array_index(turns, Turn, count - 1) : NULL;
    return turn && time < turn->end ? turn->route : NULL;
}

static gboolean forget_turns(void *thread, void *value, void *time) {
    GArray *turns = value;
    size_t count = count_at_or_below(turns, *(const uint64_t *)time);
    count -= count && g_array_index(turns, Turn, count - 1).end > *(const uint64_t *)time;
    return g_array_remove_range(turns, 0, (guint)count)->len == 0;
}

void recent_requests_forget_before(GHashTable *recent, uint64_t time) {
    g_hash_table_foreach_remove(recent, forget_turns, &time);
}
