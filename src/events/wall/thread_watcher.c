#include "events/wall/thread_watcher.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "base/scheduling.h"
#include "process/process.h"
#include "rts/layout.h"

// More waiting threads than this are sampled in turn, and weighted to stand for the rest.
#define THREADS_PER_LISTING 32
// Listings are spaced out so that they take at most one part in this many of a core.
#define REST_RATIO 25
#define LISTING_ATTEMPTS 3
// A listing that fails sooner has met a collection. A longer one may merely have been overtaken.
#define QUICK_LISTING (200 * MICROSECOND)
#define MAX_QUEUED_BYTES (16 * MIB)

struct ThreadWatcher {
    Memory memory;
    uint64_t period;
    Capturer *capturer;
    GThread *thread;
    Alarm alarm;
    Runtime runtime;
    uint64_t usual_cost;
    GArray *parked; // at the last listing
    GArray *running;

    GMutex lock; // for the rest
    Runtime next_runtime;
    GQueue listings;
    size_t queued_bytes;
};

void thread_listing_destroy(ThreadListing *listing) {
    g_array_unref(listing->parked);
    g_array_unref(listing->running);
    g_free(listing);
}

static size_t thread_listing_bytes(const ThreadListing *listing) {
    size_t bytes = sizeof *listing + listing->running->len * sizeof(HaskellThread);
    for (guint i = 0; i < listing->parked->len; i++)
        bytes += g_array_index(listing->parked, ParkedThread, i).snapshot->size;
    return bytes;
}

static void parked_clear(void *parked) {
    g_free(((ParkedThread *)parked)->snapshot);
}

// Earlier looks may still hold the old ones.
static void start_listing(ThreadWatcher *watcher) {
    g_clear_pointer(&watcher->parked, g_array_unref);
    g_clear_pointer(&watcher->running, g_array_unref);
    watcher->parked = g_array_new(false, false, sizeof(ParkedThread));
    g_array_set_clear_func(watcher->parked, parked_clear);
    watcher->running = g_array_new(false, false, sizeof(HaskellThread));
}

Snapshot *thread_snapshot(Capturer *capturer, const Memory *memory, const HaskellThread *thread) {
    g_autofree Snapshot *snapshot =
        capturer_take_haskell_thread(capturer, memory, thread->tso, thread->capability);
    return snapshot->thread_count > 0 && snapshot->threads[0].id == thread->id
               ? g_steal_pointer(&snapshot)
               : NULL;
}

static void park_some(ThreadWatcher *watcher, const Memory *memory, const GPtrArray *threads) {
    double stride = MAX((double)threads->len / THREADS_PER_LISTING, 1.0);
    double first = g_random_double() * stride;
    for (guint i = 0; i < MIN(threads->len, THREADS_PER_LISTING); i++) {
        const HaskellThread *thread =
            threads->pdata[MIN((guint)(first + i * stride), threads->len - 1)];
        ParkedThread parked = {thread_snapshot(watcher->capturer, memory, thread), *thread, stride};
        if (!parked.snapshot)
            continue;
        if (thread->state == THREAD_MVAR)
            parked.handler = thread_top_handler(&watcher->runtime, memory, thread);
        g_array_append_val(watcher->parked, parked);
    }
}

// The first runnable thread of a capability that runs none.
static bool is_held_up(const Memory *memory, const HaskellThread *thread,
                       GHashTable *capabilities) {
    return thread->state == THREAD_RUNNABLE &&
           g_hash_table_add(capabilities, as_key(thread->capability)) &&
           !memory_field(memory, thread->capability + CAPABILITY_CURRENT_TSO, WORD);
}

// The few threads that are active must not be lost among the many that are blocked.
static void sort_out(ThreadWatcher *watcher, const GArray *threads) {
    g_autoptr(PageCache) cache = page_cache_create(watcher->memory);
    Memory memory = page_cache_memory(cache);
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    g_autoptr(GPtrArray) blocked = g_ptr_array_new();
    g_autoptr(GHashTable) capabilities = g_hash_table_new(NULL, NULL);
    start_listing(watcher);
    for (guint i = 0; i < threads->len; i++) {
        HaskellThread *thread = &g_array_index(threads, HaskellThread, i);
        bool is_active = thread->state == THREAD_RUNNABLE || thread->state == THREAD_FOREIGN;
        if (thread->state == THREAD_RUNNING || is_held_up(&memory, thread, capabilities))
            g_array_append_vals(watcher->running, thread, 1);
        else
            g_ptr_array_add(is_active ? active : blocked, thread);
    }
    park_some(watcher, &memory, active);
    park_some(watcher, &memory, blocked);
}

static void list_threads(ThreadWatcher *watcher) {
    uint64_t started = clock_now();
    uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (int attempt = 0; attempt < LISTING_ATTEMPTS; attempt++) {
        g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
        if (threads_list(&watcher->runtime, &watcher->memory, threads)) {
            // The pause must not depend on what one listing found, or that would skew the weights.
            uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - used;
            watcher->usual_cost =
                watcher->usual_cost ? (15 * watcher->usual_cost + cost) / 16 : cost;
            sort_out(watcher, threads);
            return;
        }
        if (clock_now() - started < QUICK_LISTING)
            return;
    }
}

static void look_now(ThreadWatcher *watcher, uint64_t time, uint64_t elapsed) {
    list_threads(watcher);
    ThreadListing *listing = g_new(ThreadListing, 1);
    *listing =
        (ThreadListing){time, elapsed, g_array_ref(watcher->parked), g_array_ref(watcher->running)};
    g_mutex_lock(&watcher->lock);
    watcher->queued_bytes += thread_listing_bytes(listing);
    g_queue_push_tail(&watcher->listings, listing);
    g_mutex_unlock(&watcher->lock);
}

static void *run(void *context) {
    ThreadWatcher *watcher = context;
    thread_wake_promptly();
    uint64_t last_look = clock_now() - watcher->period;
    for (uint64_t next_look = 0; alarm_sleep_until(&watcher->alarm, next_look);) {
        g_mutex_lock(&watcher->lock);
        if (watcher->next_runtime.generation_count > 0)
            watcher->runtime = watcher->next_runtime;
        watcher->next_runtime.generation_count = 0;
        bool has_room = watcher->queued_bytes < MAX_QUEUED_BYTES;
        g_mutex_unlock(&watcher->lock);
        uint64_t now = clock_now();
        if (has_room && runtime_is_alive(&watcher->runtime, &watcher->memory)) {
            look_now(watcher, now, now - last_look);
            last_look = now;
        }
        // Pauses vary, so that a program's own rhythm cannot match theirs.
        uint64_t pause = MAX(watcher->period, REST_RATIO * watcher->usual_cost);
        next_look = now + (uint64_t)((double)pause * g_random_double_range(0.8, 1.2));
    }
    return NULL;
}

ThreadWatcher *thread_watcher_create(pid_t pid, const Runtime *runtime, uint64_t period,
                                     size_t max_stack) {
    ThreadWatcher *watcher = g_new0(ThreadWatcher, 1);
    watcher->memory = process_memory(pid);
    watcher->period = period;
    watcher->capturer = capturer_create(max_stack);
    watcher->next_runtime = *runtime;
    start_listing(watcher);
    watcher->thread = g_thread_new("threads", run, watcher);
    return watcher;
}

void thread_watcher_destroy(ThreadWatcher *watcher) {
    alarm_cancel(&watcher->alarm);
    g_thread_join(watcher->thread);
    g_queue_clear_full(&watcher->listings, (GDestroyNotify)thread_listing_destroy);
    g_array_unref(watcher->parked);
    g_array_unref(watcher->running);
    capturer_destroy(watcher->capturer);
    g_free(watcher);
}

void thread_watcher_update(ThreadWatcher *watcher, const Runtime *runtime) {
    g_mutex_lock(&watcher->lock);
    watcher->next_runtime = *runtime;
    g_mutex_unlock(&watcher->lock);
}

ThreadListing *thread_watcher_take(ThreadWatcher *watcher, uint64_t time) {
    g_mutex_lock(&watcher->lock);
    const ThreadListing *oldest = g_queue_peek_head(&watcher->listings);
    ThreadListing *listing =
        oldest && oldest->time <= time ? g_queue_pop_head(&watcher->listings) : NULL;
    if (listing)
        watcher->queued_bytes -= thread_listing_bytes(listing);
    g_mutex_unlock(&watcher->lock);
    return listing;
}
