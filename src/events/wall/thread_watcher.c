#include "events/wall/thread_watcher.h"

#include "base/clock.h"
#include "base/scheduling.h"
#include "process/process.h"

// Listings are spaced out so that they take at most one part in this many of a core.
#define REST_RATIO 25
#define MAX_QUEUED_BYTES (16 * MIB)

struct ThreadWatcher {
    Memory memory;
    uint64_t period;
    ThreadLister *lister;
    GThread *thread;
    Alarm alarm;
    Runtime runtime;
    uint64_t usual_cost;
    ThreadListing *latest;

    GMutex lock; // for the rest
    Runtime next_runtime;
    GQueue listings;
    size_t queued_bytes;
};

void timed_listing_destroy(TimedListing *timed) {
    thread_listing_unref(timed->listing);
    g_free(timed);
}

// The cost is averaged, since a rest that depended on what one listing found would skew the
// weights.
static void list_threads(ThreadWatcher *watcher, uint64_t time, uint64_t elapsed) {
    uint64_t cost;
    ThreadListing *listing = thread_lister_list(watcher->lister, &watcher->runtime, &cost);
    if (listing) {
        thread_listing_unref(watcher->latest);
        watcher->latest = listing;
        watcher->usual_cost = watcher->usual_cost ? (15 * watcher->usual_cost + cost) / 16 : cost;
    }
    if (!watcher->latest)
        return;
    TimedListing *timed = g_new(TimedListing, 1);
    *timed = (TimedListing){time, elapsed, thread_listing_ref(watcher->latest)};
    g_mutex_lock(&watcher->lock);
    watcher->queued_bytes += thread_listing_bytes(timed->listing);
    g_queue_push_tail(&watcher->listings, timed);
    g_mutex_unlock(&watcher->lock);
}

static void *run(void *context) {
    ThreadWatcher *watcher = context;
    thread_wake_promptly();
    uint64_t last_time = clock_now() - watcher->period;
    for (uint64_t next_time = 0; alarm_sleep_until(&watcher->alarm, next_time);) {
        g_mutex_lock(&watcher->lock);
        if (watcher->next_runtime.generation_count > 0)
            watcher->runtime = watcher->next_runtime;
        watcher->next_runtime.generation_count = 0;
        bool has_room = watcher->queued_bytes < MAX_QUEUED_BYTES;
        g_mutex_unlock(&watcher->lock);
        uint64_t now = clock_now();
        if (has_room && runtime_is_alive(&watcher->runtime, &watcher->memory)) {
            list_threads(watcher, now, now - last_time);
            last_time = now;
        }
        // Rests vary, so that a program's own rhythm cannot match theirs.
        uint64_t rest = MAX(watcher->period, REST_RATIO * watcher->usual_cost);
        next_time = now + (uint64_t)((double)rest * g_random_double_range(0.8, 1.2));
    }
    return NULL;
}

ThreadWatcher *thread_watcher_create(pid_t pid, const Runtime *runtime, uint64_t period,
                                     size_t max_stack) {
    ThreadWatcher *watcher = g_new0(ThreadWatcher, 1);
    watcher->memory = process_memory(pid);
    watcher->period = period;
    watcher->lister = thread_lister_create(pid, max_stack);
    watcher->next_runtime = *runtime;
    watcher->thread = g_thread_new("threads", run, watcher);
    return watcher;
}

void thread_watcher_destroy(ThreadWatcher *watcher) {
    alarm_cancel(&watcher->alarm);
    g_thread_join(watcher->thread);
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
