// It works in rounds. Each picks words at random among the nursery blocks that the program will
// fill next, the near ones. If those are not the whole nursery, one more word is picked from the
// whole, for a program that goes further than expected. A small nursery is filled many times in a
// round, so there the word is watched only for part of it. No choice depends on what the program is
// doing.
//
// Large, pinned and array objects are allocated by the runtime, and their words may never be
// written. For them a watchpoint is on the runtime's own bookkeeping, which may be written
// very often, and so is watched for moments only.
#include "events/alloc/allocation_watcher.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "base/scheduling.h"
#include "process/process.h"
#include "rts/live/nursery.h"

#include <math.h>

// The last watchpoint is on the far word, unless the round needs it for a counter.
#define NEAR_WATCHPOINTS (WATCHPOINT_COUNT - 1)
#define FAR_WATCHPOINT NEAR_WATCHPOINTS
// Moving a watchpoint costs the program as much as two hits. So a round lasts this many periods if
// its words are hit again and again, and one period if each is hit only once.
#define HITS_IN_LONG_ROUND 2.5
// The near blocks would last for this many rounds at the highest rate of late.
#define NEAR_MARGIN 1.5
#define SMALLEST_WINDOW (64 * KIB)
#define LARGEST_WINDOW (256 * MIB)
// What is left of a rate that was seen, after each round.
#define DECAY 0.9
#define PEAK_DECAY 0.98
// Its hits come from one moment, and so are no independent samples.
#define DOUBT_OF_BRIEF_WATCH 8
#define SHORTEST_WATCH (20 * MICROSECOND)
// The list of all blocks is read anew after this many times as long as reading it took.
#define NURSERY_REST_RATIO 200

typedef struct {
    double hits;
    double time;
} HitRate;

struct AllocationWatcher {
    Memory memory;
    Watchpoints *watchpoints;
    uint64_t period;
    uint64_t hit_cost;
    GThread *thread;
    Alarm alarm;
    Runtime runtime;
    uint64_t counted_at;
    uint64_t counted[MAX_CAPABILITIES];
    double peak[MAX_CAPABILITIES]; // bytes in a nanosecond
    double mean;                   // the same for all capabilities
    double overrun;                // by how much rounds have lately outlasted their length
    bool was_brief;                // the last round's watch on the nursery
    GArray *nursery;               // of NurseryBlock: all of it
    Pace listing;
    Watch far;
    HitRate counter_rates[ALLOCATION_KIND_COUNT];

    GMutex lock; // for the rest
    Runtime next_runtime;
    double mix[ALLOCATION_KIND_COUNT];
    GArray *finished;
    uint64_t round_start;
};

static void measure_rates(AllocationWatcher *watcher) {
    const Runtime *runtime = &watcher->runtime;
    uint64_t now = clock_now();
    double total = 0;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t counter = runtime_allocation_counter(runtime, runtime->capabilities[i]);
        uint64_t bytes = WORD * memory_field(&watcher->memory, counter, WORD);
        double rate =
            watcher->counted[i] && bytes > watcher->counted[i]
                ? (double)(bytes - watcher->counted[i]) / (double)(now - watcher->counted_at)
                : 0;
        watcher->counted[i] = bytes;
        watcher->peak[i] = MAX(rate, PEAK_DECAY * watcher->peak[i]);
        total += rate;
    }
    watcher->counted_at = now;
    watcher->mean = watcher->mean > 0 ? DECAY * watcher->mean + (1 - DECAY) * total : total;
}

// Of NurseryBlock: those that may be filled within `time`.
static GArray *blocks_within(const AllocationWatcher *watcher, double time) {
    uint64_t wanted[MAX_CAPABILITIES];
    for (uint32_t i = 0; i < watcher->runtime.capability_count; i++)
        wanted[i] = (uint64_t)CLAMP(watcher->peak[i] * time, (double)SMALLEST_WINDOW,
                                    (double)LARGEST_WINDOW);
    g_autoptr(PageCache) cache = page_cache_create(watcher->memory);
    Memory memory = page_cache_memory(cache);
    GArray *blocks = g_array_new(false, false, sizeof(NurseryBlock));
    nursery_upcoming_blocks(&watcher->runtime, &memory, wanted, blocks);
    return blocks;
}

// In the part of that number, of `count` equal ones.
static Watch pick_word(const GArray *blocks, size_t part, size_t count) {
    size_t words = (size_t)blocks->len * BLOCK_BYTES / WORD;
    if (words == 0)
        return (Watch){0};
    size_t word = (size_t)(((double)part + g_random_double()) * (double)words / (double)count);
    size_t offset = WORD * MIN(word, words - 1);
    NurseryBlock block = g_array_index(blocks, NurseryBlock, offset / BLOCK_BYTES);
    return (Watch){ALLOCATED_INLINE, .address = block.start + offset % BLOCK_BYTES,
                   .group_end = block.group_end};
}

static bool holds_word(const GArray *blocks, uint64_t address) {
    FOR_EACH_ELEMENT (const NurseryBlock, block, blocks) {
        if (address - block->start < BLOCK_BYTES)
            return true;
    }
    return false;
}

static void finish(AllocationWatcher *watcher, const Watch *watch) {
    g_mutex_lock(&watcher->lock);
    if (watch->address)
        g_array_append_vals(watcher->finished, watch, 1);
    g_mutex_unlock(&watcher->lock);
}

static void start_watch(AllocationWatcher *watcher, size_t watchpoint, Watch *watch) {
    watch->start = clock_now();
    watchpoints_set(watcher->watchpoints, watchpoint, watch->address);
}

static double allocated_since(const AllocationWatcher *watcher, uint64_t earlier) {
    uint64_t now = runtime_allocated_bytes(&watcher->runtime, &watcher->memory);
    return (double)(now - MIN(earlier, now));
}

// The program stands still during a hit, so the end of a burst of allocation would be seen less
// often than its start. That time is given back, as far as the runtime's count tells of the hits.
static void sleep_through_hits(AllocationWatcher *watcher, double length, double bytes_per_hit) {
    uint64_t start = clock_now();
    uint64_t before = runtime_allocated_bytes(&watcher->runtime, &watcher->memory);
    for (double held_up = 0;
         alarm_sleep_until(&watcher->alarm, start + (uint64_t)(length + held_up));) {
        held_up = MIN(allocated_since(watcher, before) / bytes_per_hit * (double)watcher->hit_cost,
                      3 * length);
        if (clock_until(start + (uint64_t)(length + held_up)) == 0)
            break;
    }
}

// Returns for how long the program ran meanwhile.
static double watch_briefly(AllocationWatcher *watcher, size_t watchpoint, Watch *watch,
                            double length, double bytes_per_hit, double *hits) {
    watchpoints_set(watcher->watchpoints, watchpoint, 0);
    uint64_t earlier_hits = watchpoints_hits(watcher->watchpoints, watchpoint);
    start_watch(watcher, watchpoint, watch);
    uint64_t armed = clock_now();
    watch->first_value = memory_field(&watcher->memory, watch->address, WORD);
    sleep_through_hits(watcher, MAX(length, SHORTEST_WATCH), bytes_per_hit);
    watch->last_value = memory_field(&watcher->memory, watch->address, WORD);
    watchpoints_set(watcher->watchpoints, watchpoint, 0);
    watch->end = clock_now();
    *hits = (double)(watchpoints_hits(watcher->watchpoints, watchpoint) - earlier_hits);
    double time = (double)(watch->end - armed);
    double running = time - *hits * (double)watcher->hit_cost;
    // If hits took most of the time, nothing tells how fast the program would have been.
    watch->doubt = running < time / 2 ? INFINITY : DOUBT_OF_BRIEF_WATCH;
    return MAX(running, time / 4);
}

// An index, with a chance in proportion to its weight.
static size_t draw(const double *weights, size_t count, double *chance) {
    double total = 0;
    size_t drawn = 0;
    for (size_t i = 0; i < count; i++) {
        total += weights[i];
        drawn = g_random_double() * total < weights[i] ? i : drawn;
    }
    *chance = total > 0 ? weights[drawn] / total : 1;
    return drawn;
}

// The word that the runtime writes when it allocates a large object, or starts a new block for one
// of the other two kinds.
static uint64_t counter_address(const Runtime *runtime, uint64_t capability, AllocationKind kind) {
    if (kind == ALLOCATED_LARGE)
        return runtime->generations + GENERATION_NEW_LARGE_WORDS;
    return kind == ALLOCATED_PINNED ? runtime_pinned_block_field(runtime, capability)
                                    : capability + CAPABILITY_CURRENT_ALLOC;
}

// A hit is weighed by how seldom its capability is drawn. If that were in proportion to allocation,
// one hit on a nearly idle capability could stand for hundreds of times what that has allocated.
static size_t draw_capability(const AllocationWatcher *watcher, double *chance) {
    double weights[MAX_CAPABILITIES];
    for (uint32_t i = 0; i < watcher->runtime.capability_count; i++)
        weights[i] = sqrt(watcher->peak[i]);
    return draw(weights, watcher->runtime.capability_count, chance);
}

static void watch_counter(AllocationWatcher *watcher, double round_length, uint64_t round_end) {
    const Runtime *runtime = &watcher->runtime;
    double chance;
    g_mutex_lock(&watcher->lock);
    AllocationKind kind = (AllocationKind)draw(watcher->mix, ALLOCATION_KIND_COUNT, &chance);
    g_mutex_unlock(&watcher->lock);
    if (kind == ALLOCATED_INLINE)
        return;
    double capability_chance = 1;
    size_t capability = kind == ALLOCATED_LARGE ? 0 : draw_capability(watcher, &capability_chance);
    Watch watch = {kind,
                   .address = counter_address(runtime, runtime->capabilities[capability], kind)};
    HitRate *rate = &watcher->counter_rates[kind];
    double wanted = round_length / (double)watcher->period * rate->time / (rate->hits + 1);
    double hits;
    double time = watch_briefly(watcher, FAR_WATCHPOINT, &watch,
                                MIN(wanted, (double)clock_until(round_end)), INFINITY, &hits);
    *rate = (HitRate){DECAY * rate->hits + hits,
                      DECAY * rate->time + (double)(watch.end - watch.start)};
    watch.scale = round_length / time / chance / capability_chance;
    finish(watcher, &watch);
}

// The far word stays where it is for as long as the list of blocks does.
static void renew_nursery(AllocationWatcher *watcher) {
    if (!pace_begin(&watcher->listing))
        return;
    g_array_set_size(watcher->nursery, 0);
    nursery_all_blocks(&watcher->runtime, &watcher->memory, watcher->nursery);
    pace_end(&watcher->listing, NURSERY_REST_RATIO, 0, UINT64_MAX);
    watcher->far = pick_word(watcher->nursery, 0, 1);
    watcher->far.is_far = true;
}

// How many words among the blocks, watched all the time, would be hit once in a period.
static double words_needed(const AllocationWatcher *watcher, const GArray *blocks) {
    return (double)blocks->len * BLOCK_BYTES / MAX(watcher->mean * (double)watcher->period, 1);
}

// Chooses words among the near blocks, and gives each the number of blocks that it stands for. When
// rounds overrun, many of those blocks are seldom reached. Then all words but one go among the
// first, so that most are still hit.
static void pick_near_words(const AllocationWatcher *watcher, const GArray *near, double length,
                            Watch *watches, size_t count) {
    g_autoptr(GArray) first = count == NEAR_WATCHPOINTS && watcher->overrun > length / 4
                                  ? blocks_within(watcher, NEAR_MARGIN * length)
                                  : NULL;
    if (!first || first->len == 0 || first->len >= near->len) {
        for (size_t i = 0; i < count; i++) {
            watches[i] = pick_word(near, i, count);
            watches[i].scale = near->len / (double)count;
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        watches[i] = i == 0 ? pick_word(near, 0, 1) : pick_word(first, i - 1, count - 1);
        bool is_among_first = i > 0 || holds_word(first, watches[i].address);
        watches[i].scale =
            1 / (1.0 / near->len + (is_among_first ? (double)(count - 1) / first->len : 0));
    }
}

static bool run_round(AllocationWatcher *watcher) {
    uint64_t start = clock_now();
    uint64_t before = runtime_allocated_bytes(&watcher->runtime, &watcher->memory);
    measure_rates(watcher);
    renew_nursery(watcher);
    bool has_far = words_needed(watcher, watcher->nursery) > NEAR_WATCHPOINTS;
    double periods = !has_far || watcher->was_brief ? HITS_IN_LONG_ROUND : 1;
    // Rounds vary in length, so that a program's own rhythm cannot match theirs.
    double length = periods * (double)watcher->period * g_random_double_range(0.6, 1.4);
    // If the near blocks ran out, they would hold the start of a burst more often than its end.
    double reach = NEAR_MARGIN * (length + watcher->overrun);
    g_autoptr(GArray) near =
        has_far ? blocks_within(watcher, reach) : g_array_ref(watcher->nursery);
    double words = words_needed(watcher, near);
    size_t count = (size_t)CLAMP(round(words), 1, NEAR_WATCHPOINTS);
    Watch watches[WATCHPOINT_COUNT] = {0};
    pick_near_words(watcher, near, has_far ? length : INFINITY, watches, count);
    if (has_far && !holds_word(near, watcher->far.address))
        watches[FAR_WATCHPOINT] = watcher->far;
    bool is_brief = watcher->was_brief = words < 1;
    for (size_t i = is_brief; i <= FAR_WATCHPOINT; i++)
        start_watch(watcher, i, &watches[i]);
    uint64_t armed = clock_now();
    double brief_time = is_brief ? watch_briefly(watcher, 0, watches, words * length,
                                                 (double)near->len * BLOCK_BYTES, &(double){0})
                                 : 0;
    watch_counter(watcher, length, armed + (uint64_t)length);
    bool goes_on = alarm_sleep_until(&watcher->alarm, armed + (uint64_t)length);

    uint64_t end = clock_now();
    watcher->overrun +=
        (1 - PEAK_DECAY) * (MAX((double)(end - start) - length, 0) - watcher->overrun);
    // It takes a while to choose the words, and on a busy machine we may wake so late that the
    // program has left the near blocks. Neither has to do with its code, so the hits stand for that
    // time too.
    bool has_left = has_far && allocated_since(watcher, before) > (double)near->len * BLOCK_BYTES;
    double covered = has_left ? MIN((double)(end - armed), reach) : (double)(end - armed);
    double watched = (is_brief ? brief_time : covered) / (double)(end - start);
    for (size_t i = 0; i <= FAR_WATCHPOINT; i++) {
        watches[i].scale = (double)BLOCK_BYTES / WORD *
                           (i < count ? watches[i].scale / watched : watcher->nursery->len);
        watches[i].end = watches[i].end ? watches[i].end : end;
        finish(watcher, &watches[i]);
    }
    return goes_on;
}

static void *run(void *context) {
    AllocationWatcher *watcher = context;
    thread_run_first();
    watcher->hit_cost = watchpoints_measure_hit_cost();
    do {
        g_mutex_lock(&watcher->lock);
        if (watcher->next_runtime.capability_count != watcher->runtime.capability_count)
            watcher->runtime = watcher->next_runtime;
        watcher->round_start = clock_now();
        g_mutex_unlock(&watcher->lock);
    } while (run_round(watcher));
    return NULL;
}

AllocationWatcher *allocation_watcher_create(pid_t pid, const Runtime *runtime, int program,
                                             uint64_t period, GError **error) {
    Watchpoints *watchpoints = watchpoints_create(pid, program, error);
    if (!watchpoints)
        return NULL;
    AllocationWatcher *watcher = g_new0(AllocationWatcher, 1);
    watcher->memory = process_memory(pid);
    watcher->watchpoints = watchpoints;
    watcher->period = period;
    watcher->next_runtime = *runtime;
    watcher->nursery = g_array_new(false, false, sizeof(NurseryBlock));
    watcher->finished = g_array_new(false, false, sizeof(Watch));
    watcher->thread = g_thread_new("allocation", run, watcher);
    return watcher;
}

void allocation_watcher_stop(AllocationWatcher *watcher) {
    alarm_cancel(&watcher->alarm);
    if (watcher->thread)
        g_thread_join(g_steal_pointer(&watcher->thread));
    g_clear_pointer(&watcher->watchpoints, watchpoints_destroy);
}

void allocation_watcher_destroy(AllocationWatcher *watcher) {
    if (!watcher)
        return;
    allocation_watcher_stop(watcher);
    g_array_unref(watcher->nursery);
    g_array_unref(watcher->finished);
    g_free(watcher);
}

uint64_t allocation_watcher_collect(AllocationWatcher *watcher, uint64_t time, GArray *out) {
    g_mutex_lock(&watcher->lock);
    guint count = 0;
    while (count < watcher->finished->len &&
           g_array_index(watcher->finished, Watch, count).end < time)
        count++;
    g_array_append_vals(out, watcher->finished->data, count);
    g_array_remove_range(watcher->finished, 0, count);
    uint64_t earliest = watcher->round_start;
    FOR_EACH_ELEMENT (const Watch, watch, watcher->finished)
        earliest = MIN(earliest, watch->start);
    g_mutex_unlock(&watcher->lock);
    return earliest;
}

void allocation_watcher_update(AllocationWatcher *watcher, const Runtime *runtime,
                               const double mix[ALLOCATION_KIND_COUNT]) {
    g_mutex_lock(&watcher->lock);
    if (watcher->next_runtime.capability_count != runtime->capability_count)
        watcher->next_runtime = *runtime;
    memcpy(watcher->mix, mix, sizeof watcher->mix);
    g_mutex_unlock(&watcher->lock);
}
