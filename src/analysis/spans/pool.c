// A pool does not record who has its resources. But a function such as withResource or bracket both
// takes one and runs the action that uses it, so a holder has one of the waiters' innermost
// functions on its stack, and does not wait with them. Only the routes that are seen to queue
// count.
//
// Threads queue for a job, or for news, in the same way. But what must be given back is taken with
// exceptions masked, and outside a request or a span, where nobody is known to be kept waiting, it
// takes a name to tell a pool.
#include "analysis/spans/pool.h"

#include "analysis/threads/waiting_place.h"
#include "names/wait_reason.h"
#include "profile/lock_tag.h"
#include "profile/tally.h"

#define SEARCHED_FUNCTIONS 6
#define QUEUES_TRIED 3
// `mask` leaves the first on the stack, to undo itself; `restore` leaves the second.
#define FRAME_MASKED "stg_unmaskAsyncExceptionszh_ret"
#define FRAME_RESTORED "stg_maskAsyncExceptionszh_ret"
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
    GHashTable *blocks; // a set of the masked blocks that its waiters are in: see masked_block
    GArray *busy;       // of Interval, in order: the times in which some thread waited
    bool is_shared;     // several wait for one variable
    size_t candidate_count;
    Candidate candidates[SEARCHED_FUNCTIONS]; // innermost first
} Queue;

typedef struct {
    const Spans *spans;
    GArray *found;
    GHashTable *queues; // by the waiters' function
    Text waiter;        // of the queue that is being tried
} Search;

void pool_clear(Pool *pool) {
    g_clear_pointer(&pool->routes, g_hash_table_unref);
    g_clear_pointer(&pool->code, g_hash_table_unref);
    g_clear_pointer(&pool->doings, g_hash_table_unref);
}

static void queue_destroy(void *pointer) {
    Queue *queue = pointer;
    g_hash_table_unref(queue->routes);
    g_hash_table_unref(queue->blocks);
    g_array_unref(queue->busy);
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
    *queue = (Queue){.routes = g_hash_table_new(NULL, NULL),
                     g_hash_table_new(NULL, NULL),
                     ARRAY_OF(Interval, NULL)};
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

// A hash of the stack up to its innermost `mask`, or 0 if the thread is not masked. With `known`,
// it stops at any such block that is in that set.
static uint64_t masked_block(const Sample *sample, GHashTable *known) {
    uint64_t hash = 1;
    uint64_t block = 0;
    for (size_t i = 0; i < sample->depth; i++) {
        const char *name = sample->stack[i]->frames[0].name;
        if (!sample->stack[i]->is_inferred)
            hash = hash * UINT64_C(0x100000001b3) + sample->stack[i]->id;
        if (strcmp(name, FRAME_MASKED) == 0)
            block = hash;
        else if (strcmp(name, FRAME_RESTORED) == 0)
            block = 0;
        if (known && block && g_hash_table_contains(known, as_key(block)))
            return block;
    }
    return known ? 0 : block;
}

// A sample that has a thread stands for that thread's time just before it.
static void note_busy(GArray *busy, const Sample *sample) {
    Interval own = {sample->time - MIN(sample->time, sample->weight), sample->time};
    while (sample->haskell_thread && busy->len > 0) {
        Interval last = g_array_index(busy, Interval, busy->len - 1);
        if (last.end < own.start)
            break;
        own = (Interval){MIN(own.start, last.start), MAX(own.end, last.end)};
        g_array_set_size(busy, busy->len - 1);
    }
    g_array_append_vals(busy, &own, sample->haskell_thread ? 1 : 0);
}

static bool was_busy(const Queue *queue, const Sample *sample) {
    uint64_t time = sample->time - MIN(sample->time, sample->weight / 2);
    size_t count = count_at_or_below(queue->busy, time);
    return count > 0 && time < g_array_index(queue->busy, Interval, count - 1).end;
}

static void note_waiter(void *context, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    Search *search = context;
    const Frame *place = waiting_place(stack);
    if (!place || (!ends_in(sample, THREAD_STM) && !ends_in(sample, THREAD_MVAR)))
        return;
    const SpanName *route = route_of(search, sample);
    bool is_named = is_in_pool(stack);
    uint64_t block = masked_block(sample, NULL);
    if (!is_named && (!route || !block))
        return;
    Queue *queue = g_hash_table_lookup(search->queues, place->name);
    if (!queue)
        g_hash_table_insert(search->queues, (void *)place->name, queue = queue_create(stack));
    queue->time += sample->weight;
    queue->is_named |= is_named;
    queue->is_mvar |= ends_in(sample, THREAD_MVAR);
    g_hash_table_add(queue->routes, (void *)route);
    queue->is_shared |= lock_tag_unpack(sample->waits_for).queue > 1;
    g_hash_table_add(queue->blocks, as_key(block));
    note_busy(queue->busy, sample);
}

// A holder that only waits for a CPU shows that CPUs are short, and not resources.
static void note_holder(void *context, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    Search *search = context;
    Queue *queue = g_hash_table_lookup(search->queues, search->waiter);
    const Frame *place = waiting_place(stack);
    bool is_blocked = ends_in(sample, THREAD_STM) || ends_in(sample, THREAD_MVAR);
    if (!place || (is_blocked && place->name == search->waiter) ||
        ends_in(sample, THREAD_RUNNABLE) || !was_busy(queue, sample))
        return;
    const SpanName *route = route_of(search, sample);
    // In some pools each waiter has a variable of its own, as one that waits for a thread of its
    // own does. Then a holder must have gone on within the very same masked block.
    if (!queue->is_named && (!g_hash_table_contains(queue->routes, route) ||
                             (!queue->is_shared && !masked_block(sample, queue->blocks))))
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

static Pool pool_behind(const Source *wall, Search *search) {
    Queue *queue = g_hash_table_lookup(search->queues, search->waiter);
    source_replay(wall, (StackConsumer){search, note_holder});
    uint64_t queued_time = 1;
    FOR_EACH_ELEMENT (const Interval, interval, queue->busy)
        queued_time += interval->end - interval->start;
    for (size_t i = 0; i < queue->candidate_count; i++) {
        Pool *own = &queue->candidates[i].pool;
        if ((double)own->held_time < FEWEST_HOLDERS * (double)queued_time)
            continue;
        Pool pool = {queue->time,    queued_time, own->held_time, queue->is_named, queue->is_mvar,
                     search->waiter, own->routes, own->code,      own->doings};
        *own = (Pool){0};
        return pool;
    }
    return (Pool){0};
}

static Text longest_queue(GHashTable *queues) {
    Text longest = NULL;
    uint64_t time = 0;
    FOR_EACH_ENTRY (waiter, queue, queues) {
        longest = ((const Queue *)queue)->time > time ? waiter : longest;
        time = MAX(time, ((const Queue *)queue)->time);
    }
    return longest;
}

Pool pool_of(const Source *source, const Spans *spans) {
    Source wall;
    Pool pool = {0};
    if (!source_find_event(source, EVENT_WALL, &wall))
        return pool;
    g_autoptr(GArray) found = ARRAY_OF(Span, NULL);
    g_autoptr(GHashTable) queues = g_hash_table_new_full(NULL, NULL, NULL, queue_destroy);
    Search search = {spans, found, queues};
    source_replay(&wall, (StackConsumer){&search, note_waiter});
    for (int i = 0; i < QUEUES_TRIED && !pool.waiter && (search.waiter = longest_queue(queues));
         i++) {
        pool = pool_behind(&wall, &search);
        g_hash_table_remove(queues, search.waiter);
    }
    return pool;
}
