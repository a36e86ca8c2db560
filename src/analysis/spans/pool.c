// A pool does not record who has its resources. But a function such as withResource or bracket both
// takes one and runs the action that uses it, so a holder has one of the waiters' innermost
// functions on its stack, and does not wait with them. Only the routes that are seen to queue
// count.
//
// Idle workers queue for a job in the same way. So outside a request or a span, where nobody is
// known to be kept waiting, it takes a name to tell a pool.
#include "analysis/spans/pool.h"

#include "analysis/threads/waiting_place.h"
#include "base/clock.h"
#include "names/wait_reason.h"
#include "profile/lock_tag.h"
#include "profile/tally.h"

#define SEARCHED_FUNCTIONS 6
// At least so many hold a pool while others queue for it, less what sampling may miss.
#define FEWEST_HOLDERS 0.6

typedef struct {
    Text name;
    size_t count; // how often a waiter has it on its stack
    Pool pool;
} Candidate;

typedef struct {
    uint64_t time;
    bool is_named;
    bool is_mvar;
    GHashTable *routes; // a set of SpanName
    GHashTable *ticks;  // the set of those in which some thread waited
    size_t candidate_count;
    Candidate candidates[SEARCHED_FUNCTIONS]; // innermost first
} Queue;

typedef struct {
    const Spans *spans;
    GArray *found;
    uint64_t tick;
    GHashTable *queues; // by the waiters' function
    Text waiter;        // of the longest queue
} Search;

void pool_clear(Pool *pool) {
    g_clear_pointer(&pool->routes, g_hash_table_unref);
    g_clear_pointer(&pool->code, g_hash_table_unref);
    g_clear_pointer(&pool->doings, g_hash_table_unref);
}

static void queue_destroy(void *pointer) {
    Queue *queue = pointer;
    g_hash_table_unref(queue->routes);
    g_hash_table_unref(queue->ticks);
    for (size_t i = 0; i < queue->candidate_count; i++)
        pool_clear(&queue->candidates[i].pool);
    g_free(queue);
}

static bool ends_in(const Sample *sample, ThreadState state) {
    return strcmp(location_innermost(sample->stack[sample->depth - 1])->name,
                  wait_reason_frame(state)) == 0;
}

// The outermost request or span of the sample's thread, or NULL.
static const SpanName *route_of(const Search *search, const Sample *sample) {
    spans_at(search->spans, sample, search->found);
    for (guint i = search->found->len; i-- > 0;) {
        const SpanName *name = g_array_index(search->found, Span, i).name;
        if (span_kind_is_work(name->kind))
            return name;
    }
    return NULL;
}

// Returns how often the function is on the stack, and sets the place of its innermost frame.
static size_t count_frames(const ShownStack *stack, Text name, size_t *innermost) {
    size_t count = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        if (stack->frames[i].frame->name == name) {
            count++;
            *innermost = i;
        }
    }
    return count;
}

static bool is_in_pool(const ShownStack *stack) {
    for (size_t i = stack->depth; i-- > stack->depth - MIN(stack->depth, SEARCHED_FUNCTIONS);) {
        const char *module = or_empty(stack->frames[i].frame->module);
        if (g_pattern_match_simple("*.Pool*", module) || g_pattern_match_simple("*.?Sem*", module))
            return true;
    }
    return false;
}

static Queue *queue_create(const ShownStack *stack) {
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){.routes = g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    for (size_t i = stack->depth; i-- > 0 && queue->candidate_count < SEARCHED_FUNCTIONS;) {
        const Frame *frame = stack->frames[i].frame;
        if (frame->kind == FRAME_HASKELL)
            queue->candidates[queue->candidate_count++] =
                (Candidate){frame->name,
                            count_frames(stack, frame->name, &(size_t){0}),
                            {.routes = tally_create(), tally_create(), tally_create()}};
    }
    return queue;
}

// In some pools each waiter has a variable of its own. So does one that waits for a thread which it
// has forked.
static void note_waiter(void *context, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    Search *search = context;
    const Frame *place = waiting_place(stack);
    if (!place || (!ends_in(sample, THREAD_STM) && !ends_in(sample, THREAD_MVAR)))
        return;
    const SpanName *route = route_of(search, sample);
    bool is_named = is_in_pool(stack);
    if (!is_named && (!route || lock_tag_unpack(sample->waits_for).queue < 2))
        return;
    Queue *queue = g_hash_table_lookup(search->queues, place->name);
    if (!queue)
        g_hash_table_insert(search->queues, (void *)place->name, queue = queue_create(stack));
    queue->time += sample->weight;
    queue->is_named |= is_named;
    queue->is_mvar |= ends_in(sample, THREAD_MVAR);
    g_hash_table_add(queue->routes, (void *)route);
    g_hash_table_add(queue->ticks, as_key(sample->time / search->tick));
    const Queue *longest = g_hash_table_lookup(search->queues, search->waiter);
    if (!longest || queue->time > longest->time)
        search->waiter = place->name;
}

// A holder that only waits for a CPU shows that CPUs are short, and not resources.
static void note_holder(void *context, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    Search *search = context;
    Queue *queue = g_hash_table_lookup(search->queues, search->waiter);
    const Frame *place = waiting_place(stack);
    bool is_blocked = ends_in(sample, THREAD_STM) || ends_in(sample, THREAD_MVAR);
    if (!place || (is_blocked && place->name == search->waiter) ||
        ends_in(sample, THREAD_RUNNABLE) ||
        !g_hash_table_contains(queue->ticks, as_key(sample->time / search->tick)))
        return;
    const SpanName *route = route_of(search, sample);
    if (!queue->is_named && !g_hash_table_contains(queue->routes, route))
        return;
    g_auto(Text) doing = span_part_of(sample);
    for (size_t i = 0; i < queue->candidate_count; i++) {
        Candidate *candidate = &queue->candidates[i];
        size_t at = 0;
        if (count_frames(stack, candidate->name, &at) < candidate->count)
            continue;
        const Frame *called = stack->frames[MIN(at + 1, stack->depth - 1)].frame;
        candidate->pool.held_time += sample->weight;
        tally_add(candidate->pool.code,
                  called->kind == FRAME_HASKELL ? called->name : candidate->name, sample->weight);
        tally_add(candidate->pool.doings, doing, sample->weight);
        if (route)
            tally_add(candidate->pool.routes, route->text, sample->weight);
    }
}

Pool pool_of(const Source *source, const Spans *spans) {
    Source wall;
    if (!source_find_event(source, EVENT_WALL, &wall))
        return (Pool){0};
    g_autoptr(GArray) found = ARRAY_OF(Span, NULL);
    g_autoptr(GHashTable) queues = g_hash_table_new_full(NULL, NULL, NULL, queue_destroy);
    // Listings come at uneven times, so a tick has room for two.
    Search search = {spans, found, MAX(2 * source_event(&wall)->period, 20 * MILLISECOND), queues};
    source_replay(&wall, (StackConsumer){&search, note_waiter});
    Queue *queue = g_hash_table_lookup(queues, search.waiter);
    if (!queue)
        return (Pool){0};
    source_replay(&wall, (StackConsumer){&search, note_holder});
    uint64_t queued_time = MIN(g_hash_table_size(queue->ticks) * search.tick, queue->time);
    for (size_t i = 0; i < queue->candidate_count; i++) {
        Pool *own = &queue->candidates[i].pool;
        if ((double)own->held_time < FEWEST_HOLDERS * (double)queued_time)
            continue;
        Pool pool = {queue->time,   queued_time, own->held_time, queue->is_named, queue->is_mvar,
                     search.waiter, own->routes, own->code,      own->doings};
        *own = (Pool){0};
        return pool;
    }
    return (Pool){0};
}
