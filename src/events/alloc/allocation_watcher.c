// Each period, picks words at random among the nursery blocks that the program will fill next: a
// window of a few periods' allocation. A small nursery is filled many times in a period, so there
// the word is watched only for part of it. Neither choice depends on what the program is doing.
//
// Large, pinned and array objects are allocated by the runtime, and their words may never be
// written. The last watchpoint is on the runtime's own
// bookkeeping for them, which may be written very often, and so is watched for moments only.
// That tells who allocates them. How much they do is seen at other moments, since a watched
// program is slowed just while it allocates such objects.
#include "events/alloc/allocation_watcher.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "base/scheduling.h"
#include "process/process.h"
#include "rts/layout.h"
#include "rts/nursery.h"

#include <math.h>

#define NURSERY_WATCHPOINTS (WATCHPOINT_COUNT - 1)
#define COUNTER_KINDS (ALLOCATION_KIND_COUNT - ALLOCATED_LARGE)
#define WINDOW_PERIODS 3
#define SMALLEST_WINDOW (64 * KIB)
#define LARGEST_WINDOW (256 * MIB)
#define PEAK_DECAY 0.98
#define MEAN_DECAY 0.9
#define SHORTEST_WATCH (20 * MICROSECOND)
#define MOST_PROLONGED 3 // times a watch's own length
#define HIT_COST_LIFETIME (200 * MILLISECOND)
#define SHORTEST_SLEEP (100 * MICROSECOND)
// The hits to aim for in each watch on bookkeeping.
#define BOOKKEEPING_HITS 0.5
#define RARE_ONE_IN 1000
#define ROUNDS_PER_RARE_WATCH 8

struct AllocationWatcher {
    Memory memory;
    Watchpoints *watchpoints;
    uint64_t period;
    uint64_t hit_cost;
    uint64_t hit_cost_time;
    GThread *thread;
    Alarm alarm;
    GRand *random;
    Runtime runtime;
    uint64_t counted[MAX_CAPABILITIES];
    double peak[MAX_CAPABILITIES]; // bytes in a period
    double mean;                   // the same for all capabilities
    uint64_t survey_length;
    bool shares_cpu; // with the program, which then gets nowhere while we spin

    GMutex lock; // for the rest

    Runtime next_runtime;
    uint64_t lengths[ALLOCATION_KIND_COUNT];
    GArray *finished;
    AllocationMix mix;
};

static uint64_t allocated_by(const AllocationWatcher *watcher, uint32_t capability) {
    uint64_t counter =
        runtime_allocation_counter(&watcher->runtime, watcher->runtime.capabilities[capability]);
    return WORD * memory_field(&watcher->memory, counter, WORD);
}

static GArray *choose_window(AllocationWatcher *watcher) {
    uint64_t wanted[MAX_CAPABILITIES];
    double total = 0;
    for (uint32_t i = 0; i < watcher->runtime.capability_count; i++) {
        uint64_t now = allocated_by(watcher, i);
        double recent = watcher->counted[i] && now > watcher->counted[i]
                            ? (double)(now - watcher->counted[i])
                            : 0;
        watcher->counted[i] = now;
        watcher->peak[i] = MAX(recent, watcher->peak[i] * PEAK_DECAY);
        total += recent;
    }
    watcher->mean =
        watcher->mean > 0 ? MEAN_DECAY * watcher->mean + (1 - MEAN_DECAY) * total : total;
    for (uint32_t i = 0; i < watcher->runtime.capability_count; i++) {
        double bytes = MAX(watcher->peak[i],
                           MIN(WINDOW_PERIODS * watcher->mean, WINDOW_PERIODS * watcher->peak[i]));
        wanted[i] = (uint64_t)CLAMP(1.25 * bytes, (double)SMALLEST_WINDOW, (double)LARGEST_WINDOW);
    }
    g_autoptr(PageCache) cache = page_cache_create(watcher->memory);
    Memory memory = page_cache_memory(cache);
    GArray *blocks = g_array_new(false, false, sizeof(NurseryBlock));
    nursery_upcoming_blocks(&watcher->runtime, &memory, wanted, blocks);
    return blocks;
}

// Returns how long to watch.
static uint64_t arm_nursery(AllocationWatcher *watcher, Watch *watches) {
    g_autoptr(GArray) blocks = choose_window(watcher);
    double window = (double)blocks->len * BLOCK_BYTES;
    double expected_hits = window > 0 ? watcher->mean / window : 0;
    size_t count = expected_hits * NURSERY_WATCHPOINTS < 1
                       ? NURSERY_WATCHPOINTS
                       : (size_t)MAX(round(1 / expected_hits), 1);
    for (size_t i = 0; i < NURSERY_WATCHPOINTS; i++) {
        watches[i] = (Watch){ALLOCATED_INLINE, .bytes_per_hit = window / (double)count,
                             .whole_nursery = expected_hits > 1 ? (uint64_t)window : 0};
        if (i < count && window > 0) {
            uint64_t offset =
                (uint64_t)(((double)i + g_rand_double(watcher->random)) * watches[i].bytes_per_hit);
            offset = MIN(offset, (uint64_t)window - 1);
            NurseryBlock block = g_array_index(blocks, NurseryBlock, offset / BLOCK_BYTES);
            watches[i].address = block.start + offset % BLOCK_BYTES / WORD * WORD;
            watches[i].group_end = block.group_end;
        }
        watches[i].start = clock_now();
        watchpoints_set(watcher->watchpoints, i, watches[i].address);
    }
    return (uint64_t)((double)watcher->period / MAX(expected_hits, 1));
}

static void finish(AllocationWatcher *watcher, const Watch *watch) {
    g_mutex_lock(&watcher->lock);
    if (watch->address)
        g_array_append_vals(watcher->finished, watch, 1);
    g_mutex_unlock(&watcher->lock);
}

static void finish_nursery(AllocationWatcher *watcher, Watch *watches) {
    for (size_t i = 0; i < NURSERY_WATCHPOINTS; i++) {
        watches[i].end = clock_now();
        finish(watcher, &watches[i]);
        watches[i].address = 0;
    }
}

// The time that hits take is given back, or the end of a burst of allocation would be seen less
// often than its start.
static void watch_briefly(AllocationWatcher *watcher, Watch *watch, uint64_t length) {
    uint64_t before = runtime_allocated_bytes(&watcher->runtime, &watcher->memory);
    uint64_t end = watch->start + length;
    uint64_t held_up = 0;
    while (alarm_sleep_until(&watcher->alarm, end)) {
        uint64_t now = clock_now();
        uint64_t allocated = runtime_allocated_bytes(&watcher->runtime, &watcher->memory);
        double hits = (double)(allocated - MIN(before, allocated)) / watch->bytes_per_hit;
        held_up = (uint64_t)MIN(hits * (double)watcher->hit_cost,
                                (double)(now - watch->start) * (1 - 1.0 / MOST_PROLONGED));
        end = watch->start + length + held_up;
        if (end <= now)
            break;
    }
    watchpoints_set(watcher->watchpoints, 0, 0);
    watch->end = clock_now();
    watch->bytes_per_hit *=
        (double)watcher->period / (double)MAX(watch->end - watch->start - held_up, 1);
    finish(watcher, watch);
    watch->address = 0;
}

static uint32_t pick_busy_capability(AllocationWatcher *watcher) {
    double total = 0;
    uint32_t picked = 0;
    for (uint32_t i = 0; i < watcher->runtime.capability_count; i++) {
        total += watcher->peak[i];
        if (g_rand_double(watcher->random) * total < watcher->peak[i])
            picked = i;
    }
    return picked;
}

static void watch_bookkeeping(AllocationWatcher *watcher, AllocationKind kind, uint64_t length) {
    const Runtime *runtime = &watcher->runtime;
    uint32_t capability = pick_busy_capability(watcher);
    Watch watch = {kind,
                   allocation_counter_address(runtime, runtime->capabilities[capability], kind)};
    watchpoints_set(watcher->watchpoints, NURSERY_WATCHPOINTS, watch.address);
    watch.start = clock_now();
    watch.first_value = memory_field(&watcher->memory, watch.address, WORD);

    alarm_sleep_until(&watcher->alarm, watch.start + length);

    watch.last_value = memory_field(&watcher->memory, watch.address, WORD);
    watch.end = clock_now();
    watchpoints_set(watcher->watchpoints, NURSERY_WATCHPOINTS, 0);
    finish(watcher, &watch);
}

// As long as it can be while few are spoilt by a collection, and at a random moment, since the
// last watch may have put the program in step with us.
static void survey_mix(AllocationWatcher *watcher, uint64_t longest) {
    uint64_t wanted = MIN(watcher->survey_length, longest);
    alarm_sleep_until(&watcher->alarm, clock_now() + (uint64_t)(g_rand_double(watcher->random) *
                                                                (double)(longest - wanted)));
    AllocationCounters counters;
    allocation_counters_read(&watcher->runtime, &watcher->memory, &counters);
    uint64_t end = clock_now() + wanted;
    if (wanted > SHORTEST_SLEEP || watcher->shares_cpu)
        alarm_sleep_until(&watcher->alarm, end);
    while (wanted <= SHORTEST_SLEEP && clock_until(end) > 0)
        continue;
    g_mutex_lock(&watcher->lock);
    uint64_t seen = watcher->mix.total;
    bool is_whole =
        allocation_mix_add(&watcher->mix, &watcher->runtime, &watcher->memory, &counters);
    watcher->shares_cpu = is_whole && watcher->mix.total == seen;
    g_mutex_unlock(&watcher->lock);
    uint64_t length = is_whole ? watcher->survey_length * 17 / 16 : watcher->survey_length / 2;
    watcher->survey_length = CLAMP(length, SHORTEST_WATCH, watcher->period);
}

static void *run(void *context) {
    AllocationWatcher *watcher = context;
    thread_wake_promptly();
    Watch nursery[NURSERY_WATCHPOINTS] = {0};
    uint64_t next_round = clock_now();
    uint64_t length = 0; // of the last watch on the nursery
    for (uint64_t round = 0; alarm_sleep_until(&watcher->alarm, next_round); round++) {
        // Rounds vary in length, so that a program's own rhythm cannot match theirs.
        uint64_t earliest = clock_now() - watcher->period / 2;
        next_round =
            MAX(next_round, earliest) +
            (uint64_t)((double)watcher->period * g_rand_double_range(watcher->random, 0.6, 1.4));
        // Every other round watches a counter, each kind's in turn; the rest survey the mix.
        uint64_t turn = round / 2;
        AllocationKind kind =
            round % 2 ? ALLOCATED_INLINE : (AllocationKind)(ALLOCATED_LARGE + turn % COUNTER_KINDS);
        g_mutex_lock(&watcher->lock);
        if (watcher->next_runtime.capability_count != watcher->runtime.capability_count)
            watcher->runtime = watcher->next_runtime;
        uint64_t bookkeeping_length = watcher->lengths[kind];
        // A watch costs the program more than a survey, so kinds that none has seen get few.
        if (watcher->mix.bytes[kind] * RARE_ONE_IN <= watcher->mix.total &&
            turn / COUNTER_KINDS % ROUNDS_PER_RARE_WATCH != 0)
            kind = ALLOCATED_INLINE;
        g_mutex_unlock(&watcher->lock);

        // The cost varies with what else the machine is doing.
        if (length < watcher->period && clock_now() - watcher->hit_cost_time > HIT_COST_LIFETIME) {
            watcher->hit_cost = watchpoints_measure_hit_cost();
            watcher->hit_cost_time = clock_now();
        }
        Watch ended[NURSERY_WATCHPOINTS];
        memcpy(ended, nursery, sizeof ended);
        length = arm_nursery(watcher, nursery);
        finish_nursery(watcher, ended);
        // More than one hit is expected, so only the first watchpoint is in use.
        if (length < watcher->period)
            watch_briefly(watcher, &nursery[0], MAX(length, SHORTEST_WATCH));
        if (kind != ALLOCATED_INLINE)
            watch_bookkeeping(watcher, kind, MIN(bookkeeping_length, clock_until(next_round)));
        else
            survey_mix(watcher, clock_until(next_round));
    }
    finish_nursery(watcher, nursery);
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
    watcher->random = g_rand_new();
    watcher->next_runtime = *runtime;
    for (AllocationKind kind = ALLOCATED_LARGE; kind < ALLOCATION_KIND_COUNT; kind++)
        watcher->lengths[kind] = 10 * SHORTEST_WATCH;
    watcher->finished = g_array_new(false, false, sizeof(Watch));
    watcher->thread = g_thread_new("allocation", run, watcher);
    return watcher;
}

void allocation_watcher_destroy(AllocationWatcher *watcher) {
    if (!watcher)
        return;
    alarm_cancel(&watcher->alarm);
    g_thread_join(watcher->thread);
    watchpoints_destroy(watcher->watchpoints);
    g_rand_free(watcher->random);
    g_array_unref(watcher->finished);
    g_free(watcher);
}

void allocation_watcher_collect(AllocationWatcher *watcher, uint64_t time, GArray *out) {
    g_mutex_lock(&watcher->lock);
    guint count = 0;
    while (count < watcher->finished->len &&
           g_array_index(watcher->finished, Watch, count).end < time)
        count++;
    g_array_append_vals(out, watcher->finished->data, count);
    g_array_remove_range(watcher->finished, 0, count);
    g_mutex_unlock(&watcher->lock);
}

AllocationMix allocation_watcher_take_mix(AllocationWatcher *watcher) {
    g_mutex_lock(&watcher->lock);
    AllocationMix mix = watcher->mix;
    watcher->mix.total /= 2;
    for (AllocationKind kind = 0; kind < ALLOCATION_KIND_COUNT; kind++)
        watcher->mix.bytes[kind] /= 2;
    g_mutex_unlock(&watcher->lock);
    return mix;
}

void allocation_watcher_report(AllocationWatcher *watcher, AllocationKind kind, uint64_t hits,
                               uint64_t watched_time) {
    if (watched_time == 0)
        return;
    uint64_t length = (uint64_t)(BOOKKEEPING_HITS * (double)watched_time / (double)MAX(hits, 1));
    g_mutex_lock(&watcher->lock);
    watcher->lengths[kind] = CLAMP(length, SHORTEST_WATCH, watcher->period);
    g_mutex_unlock(&watcher->lock);
}

void allocation_watcher_update(AllocationWatcher *watcher, const Runtime *runtime) {
    g_mutex_lock(&watcher->lock);
    watcher->next_runtime = *runtime;
    g_mutex_unlock(&watcher->lock);
}
