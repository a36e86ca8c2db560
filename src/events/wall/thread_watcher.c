#include "events/wall/thread_watcher.h"

#include "base/clock.h"
#include "base/scheduling.h"
#include "process/cgroup.h"
#include "process/process.h"

// Whole listings are spaced out so that they take at most one part in this many of a core. Those of
// the recent threads, which come between, may take as much again.
#define REST_RATIO 25
// A listing stands for all the time since the last, so a short recording with few of them would be
// rough where threads come and go. Once a thread has been seen to be forked, they are therefore
// made at least this often in the recording's age, each kind at up to one part in
// SHORTEST_REST_RATIO of a core.
#define WHOLE_LISTINGS_IN_AGE 16
#define LISTINGS_IN_AGE 256
#define SHORTEST_REST_RATIO 4
#define QUOTA_INTERVAL (2 * SECOND)
#define MAX_QUEUED_BYTES (16 * MIB)

struct ThreadWatcher {
    pid_t pid;
    Memory memory;
    uint64_t period;
    ThreadLister *lister;
    GThread *thread;
    Alarm alarm;
    Runtime runtime;
    uint64_t usual_costs[2]; // by whether the listing is whole
    ThreadListing *latest;
    ThreadListing *latest_whole;
    uint64_t start;
    uint64_t newest_at_start; // the id of a thread
    bool has_seen_fork;
    uint64_t last_time;
    uint64_t last_whole_time;
    GArray *quota_levels;
    uint64_t next_quota_search;
    uint64_t throttled_time;
    bool is_stopped;

    GMutex lock; // for the rest
    Runtime next_runtime;
    GQueue listings;
    size_t queued_bytes;
};

void timed_listing_destroy(TimedListing *timed) {
    thread_listing_unref(timed->listing);
    g_array_unref(timed->delays);
    g_clear_pointer(&timed->held_up, g_array_unref);
    g_free(timed);
}

static bool are_all_whole(const ThreadWatcher *watcher) {
    return REST_RATIO * watcher->usual_costs[true] < 2 * watcher->period;
}

// A process may be moved to another cgroup, or be given a quota, at any time.
static void find_quota(ThreadWatcher *watcher) {
    g_clear_pointer(&watcher->quota_levels, g_array_unref);
    watcher->quota_levels = cgroup_levels_of(watcher->pid, "cpu");
    watcher->throttled_time = cgroup_cpu_quota(watcher->quota_levels).throttled_time;
    watcher->next_quota_search = clock_now() + QUOTA_INTERVAL;
}

static void push(ThreadWatcher *watcher, uint64_t time, ThreadListing *listing, bool has_settled,
                 GArray *held_up) {
    uint64_t throttled = cgroup_cpu_quota(watcher->quota_levels).throttled_time;
    TimedListing *timed = g_new(TimedListing, 1);
    *timed = (TimedListing){time,
                            time - watcher->last_time,
                            thread_listing_ref(listing),
                            has_settled ? time - watcher->last_whole_time : 0,
                            thread_lister_take_delays(watcher->lister, &watcher->runtime, listing),
                            throttled - MIN(watcher->throttled_time, throttled),
                            watcher->is_stopped,
                            held_up};
    watcher->throttled_time = throttled;
    if (time >= watcher->next_quota_search)
        find_quota(watcher);
    watcher->last_time = time;
    watcher->last_whole_time = has_settled ? time : watcher->last_whole_time;
    g_mutex_lock(&watcher->lock);
    watcher->queued_bytes += thread_listing_bytes(timed->listing);
    g_queue_push_tail(&watcher->listings, timed);
    g_mutex_unlock(&watcher->lock);
}

// The cost is averaged, since a rest that depended on what one listing found would skew the
// weights.
static uint64_t rest_after(const ThreadWatcher *watcher, bool is_whole, uint64_t longest) {
    uint64_t cost = watcher->usual_costs[is_whole];
    return watcher->has_seen_fork ? CLAMP(longest, SHORTEST_REST_RATIO * cost, REST_RATIO * cost)
                                  : REST_RATIO * cost;
}

static void list_threads(ThreadWatcher *watcher, uint64_t time) {
    uint64_t rest = rest_after(watcher, true, (time - watcher->start) / WHOLE_LISTINGS_IN_AGE);
    bool is_whole = are_all_whole(watcher) || time - watcher->last_whole_time >= rest;
    uint64_t cost;
    ThreadListing *listing =
        thread_lister_list(watcher->lister, &watcher->runtime, is_whole, &cost);
    if (listing) {
        watcher->newest_at_start =
            watcher->latest ? watcher->newest_at_start : listing->newest_thread;
        watcher->has_seen_fork |= listing->newest_thread > watcher->newest_at_start;
        thread_listing_unref(watcher->latest);
        watcher->latest = listing;
        uint64_t *usual = &watcher->usual_costs[is_whole];
        *usual = *usual ? (15 * *usual + cost) / 16 : cost;
    }
    if (listing && listing->is_whole) {
        thread_listing_unref(watcher->latest_whole);
        watcher->latest_whole = thread_listing_ref(listing);
    }
    if (watcher->latest)
        push(watcher, time, watcher->latest, is_whole && watcher->latest->is_whole,
             listing ? NULL : thread_lister_next_to_run(watcher->lister, &watcher->runtime));
}

static void *run(void *context) {
    ThreadWatcher *watcher = context;
    thread_run_first();
    for (uint64_t next_time = 0; alarm_sleep_until(&watcher->alarm, next_time);) {
        g_mutex_lock(&watcher->lock);
        if (watcher->next_runtime.generation_count > 0)
            watcher->runtime = watcher->next_runtime;
        watcher->next_runtime.generation_count = 0;
        bool has_room = watcher->queued_bytes < MAX_QUEUED_BYTES;
        g_mutex_unlock(&watcher->lock);
        uint64_t now = clock_now();
        if (has_room && runtime_is_alive(&watcher->runtime, &watcher->memory))
            list_threads(watcher, now);
        // Rests vary, so that a program's own rhythm cannot match theirs.
        uint64_t rest = MAX(watcher->period, rest_after(watcher, are_all_whole(watcher),
                                                        (now - watcher->start) / LISTINGS_IN_AGE));
        next_time = now + (uint64_t)((double)rest * g_random_double_range(0.8, 1.2));
    }
    return NULL;
}

ThreadWatcher *thread_watcher_create(pid_t pid, const Runtime *runtime, uint64_t start,
                                     uint64_t period, CaptureOptions capture, PeerOracle oracle) {
    ThreadWatcher *watcher = g_new0(ThreadWatcher, 1);
    watcher->memory = process_memory(pid);
    watcher->period = period;
    watcher->lister = thread_lister_create(pid, capture, oracle);
    watcher->next_runtime = *runtime;
    watcher->start = watcher->last_time = watcher->last_whole_time = start;
    watcher->pid = pid;
    find_quota(watcher);
    watcher->thread = g_thread_new("threads", run, watcher);
    return watcher;
}

void thread_watcher_stop(ThreadWatcher *watcher, uint64_t time) {
    alarm_cancel(&watcher->alarm);
    if (watcher->thread)
        g_thread_join(g_steal_pointer(&watcher->thread));
    watcher->is_stopped = true;
    // It has run on past `time`, and the last listing must end there.
    for (TimedListing *late;
         time && (late = g_queue_peek_tail(&watcher->listings)) && late->time >= time;) {
        watcher->last_time -= late->elapsed;
        watcher->last_whole_time -= late->settled_elapsed;
        timed_listing_destroy(g_queue_pop_tail(&watcher->listings));
    }
    if (watcher->latest_whole && time > watcher->last_whole_time) {
        watcher->last_time = MIN(watcher->last_time, time);
        push(watcher, time, watcher->latest_whole, true, NULL);
    }
}

void thread_watcher_destroy(ThreadWatcher *watcher) {
    thread_watcher_stop(watcher, 0);
    g_array_unref(watcher->quota_levels);
    thread_listing_unref(watcher->latest_whole);
    g_queue_clear_full(&watcher->listings, (GDestroyNotify)timed_listing_destroy);
    thread_listing_unref(watcher->latest);
    thread_lister_destroy(watcher->lister);
    g_free(watcher);
}

void thread_watcher_update(ThreadWatcher *watcher, const Runtime *runtime) {
    g_mutex_lock(&watcher->lock);
    watcher->next_runtime = *runtime;
    g_mutex_unlock(&watcher->lock);
}

TimedListing *thread_watcher_take(ThreadWatcher *watcher, uint64_t time) {
    g_mutex_lock(&watcher->lock);
    const TimedListing *oldest = g_queue_peek_head(&watcher->listings);
    TimedListing *timed =
        oldest && oldest->time <= time ? g_queue_pop_head(&watcher->listings) : NULL;
    if (timed)
        watcher->queued_bytes -= thread_listing_bytes(timed->listing);
    g_mutex_unlock(&watcher->lock);
    return timed;
}
