#include "events/wall/thread_lister.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "events/wall/lock_tagger.h"
#include "events/wall/unsafe_calls.h"
#include "process/process.h"
#include "rts/thread_stack.h"

// Of more waiting threads than this in one class, some are chosen to stand for the rest.
#define THREADS_PER_CLASS 32
#define LISTING_ATTEMPTS 3
#define COPY_ATTEMPTS 3
// A listing that fails sooner has met a collection. A longer one may merely have been overtaken.
#define QUICK_LISTING (200 * MICROSECOND)

// Each is sampled apart, so that the few threads that matter are not lost among the many idle.
typedef enum { CLASS_HOLDERS, CLASS_ACTIVE, CLASS_QUEUED, CLASS_ALONE, CLASS_COUNT } ThreadClass;

struct ThreadLister {
    Memory memory;
    Capturer *capturer;
    LockTagger *tagger;
    UnsafeCalls *unsafe_calls;
    PageCache *cache;
    GHashTable *held_up;  // the ids of the threads that were so at the last listing
    uint32_t collections; // by then
};

static void parked_clear(void *parked) {
    g_free(((ParkedThread *)parked)->snapshot);
}

static ThreadListing *thread_listing_create(void) {
    ThreadListing *listing = g_atomic_rc_box_new0(ThreadListing);
    listing->parked = g_array_new(false, false, sizeof(ParkedThread));
    g_array_set_clear_func(listing->parked, parked_clear);
    listing->running = g_array_new(false, false, sizeof(RunningThread));
    return listing;
}

static void thread_listing_clear(void *pointer) {
    ThreadListing *listing = pointer;
    g_array_unref(listing->parked);
    g_array_unref(listing->running);
}

ThreadListing *thread_listing_ref(ThreadListing *listing) {
    return g_atomic_rc_box_acquire(listing);
}

void thread_listing_unref(ThreadListing *listing) {
    if (listing)
        g_atomic_rc_box_release_full(listing, thread_listing_clear);
}

size_t thread_listing_bytes(const ThreadListing *listing) {
    size_t bytes = sizeof *listing + listing->running->len * sizeof(RunningThread);
    for (guint i = 0; i < listing->parked->len; i++)
        bytes += g_array_index(listing->parked, ParkedThread, i).snapshot->size;
    return bytes;
}

ThreadLister *thread_lister_create(pid_t pid, size_t max_stack) {
    ThreadLister *lister = g_new(ThreadLister, 1);
    *lister = (ThreadLister){process_memory(pid),
                             capturer_create(max_stack),
                             lock_tagger_create(),
                             unsafe_calls_create(pid),
                             page_cache_create(process_memory(pid)),
                             g_hash_table_new(NULL, NULL)};
    return lister;
}

void thread_lister_destroy(ThreadLister *lister) {
    capturer_destroy(lister->capturer);
    lock_tagger_destroy(lister->tagger);
    unsafe_calls_destroy(lister->unsafe_calls);
    page_cache_destroy(lister->cache);
    g_hash_table_unref(lister->held_up);
    g_free(lister);
}

Snapshot *thread_snapshot(Capturer *capturer, const Memory *memory, const HaskellThread *thread) {
    g_autofree Snapshot *snapshot =
        capturer_take_haskell_thread(capturer, memory, thread->tso, thread->capability);
    return snapshot->thread_count > 0 && snapshot->threads[0].id == thread->id
               ? g_steal_pointer(&snapshot)
               : NULL;
}

static void add_running(ThreadLister *lister, const ObjectReader *reader,
                        const HaskellThread *thread, ThreadListing *listing) {
    LockTag tag = lock_tagger_tag(lister->tagger, reader, thread);
    ObjectReader direct = {reader->runtime, &lister->memory};
    ParkedThread in_call = {
        thread->state == THREAD_RUNNING
            ? unsafe_calls_capture(lister->unsafe_calls, lister->capturer, &direct, thread)
            : NULL,
        *thread, 1, .tag = tag};
    if (in_call.snapshot)
        g_array_append_val(listing->parked, in_call);
    else
        g_array_append_vals(listing->running, (&(RunningThread){*thread, tag}), 1);
}

// The program runs on, so the thread may wake at any point. Its state is read before its stack and
// after, and the copy is kept only if the two are the same and the stack pointer has not moved.
// Each reading starts from an empty cache. Returns false if the thread ran in between.
static bool copy_still_thread(ThreadLister *lister, const ObjectReader *reader,
                              ParkedThread *parked) {
    page_cache_forget(lister->cache);
    if (!thread_refresh(reader->runtime, reader->memory, &parked->thread) ||
        parked->thread.state == THREAD_RUNNING)
        return true;
    g_autofree Snapshot *snapshot =
        thread_snapshot(lister->capturer, reader->memory, &parked->thread);
    parked->waiting_code = thread_waiting_code(reader, &parked->thread);
    uint64_t sp = thread_stack_bounds(reader, &parked->thread).sp;
    page_cache_forget(lister->cache);
    HaskellThread later = parked->thread;
    if (!thread_refresh(reader->runtime, reader->memory, &later) ||
        later.state != parked->thread.state || later.lock != parked->thread.lock ||
        thread_stack_bounds(reader, &later).sp != sp)
        return false;
    parked->snapshot = g_steal_pointer(&snapshot);
    return true;
}

// A thread that has started to run is left out, since another was listed as its capability's.
static void park(ThreadLister *lister, const ObjectReader *reader, const HaskellThread *thread,
                 double multiplier, ThreadListing *listing) {
    ParkedThread parked = {NULL, *thread, multiplier};
    for (int attempt = 1; !copy_still_thread(lister, reader, &parked) && attempt < COPY_ATTEMPTS;)
        attempt++;
    if (!parked.snapshot)
        return;
    parked.tag = lock_tagger_tag(lister->tagger, reader, &parked.thread);
    parked.held = lock_tagger_held(lister->tagger, &parked.thread);
    if (parked.thread.state != thread->state && parked.tag.role == LOCK_ROLE_HOLDS)
        parked.tag = (LockTag){0};
    if (parked.thread.state != thread->state || parked.thread.lock != thread->lock)
        parked.held = (LockTag){0};
    g_array_append_val(listing->parked, parked);
}

static void park_some(ThreadLister *lister, const ObjectReader *reader, const GPtrArray *threads,
                      ThreadListing *listing) {
    double stride = MAX((double)threads->len / THREADS_PER_CLASS, 1.0);
    double first = g_random_double() * stride;
    for (guint i = 0; i < MIN(threads->len, THREADS_PER_CLASS); i++)
        park(lister, reader, threads->pdata[MIN((guint)(first + i * stride), threads->len - 1)],
             stride, listing);
}

static ThreadClass class_of(const ThreadLister *lister, const ObjectReader *reader,
                            const HaskellThread *thread) {
    if (lock_tagger_is_holder(lister->tagger, thread))
        return CLASS_HOLDERS;
    if (!thread_is_blocked(thread))
        return CLASS_ACTIVE;
    return lock_tagger_tag(lister->tagger, reader, thread).queue > 1 ? CLASS_QUEUED : CLASS_ALONE;
}

static bool has_running_thread(const GArray *threads) {
    for (guint i = 0; i < threads->len; i++) {
        if (g_array_index(threads, HaskellThread, i).state == THREAD_RUNNING)
            return true;
    }
    return false;
}

// A capability that runs no thread though one is runnable is in the scheduler or the collector,
// and its time goes by CPU samples. But if it stays so from one listing to the next with no
// collection between, it is waiting for other capabilities to stop, and may use no CPU at all. That
// takes a thread that still runs: without one, a long collection is under way.
static void sort_out(ThreadLister *lister, const ObjectReader *reader, const GArray *threads,
                     ThreadListing *listing) {
    g_autoptr(GHashTable) capabilities = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) held_up_before = lister->held_up;
    lister->held_up = g_hash_table_new(NULL, NULL);
    uint32_t collections_before = lister->collections;
    lister->collections = runtime_all_collections(reader->runtime, reader->memory);
    bool may_stall = lister->collections == collections_before && has_running_thread(threads);
    GPtrArray *classes[CLASS_COUNT];
    for (int i = 0; i < CLASS_COUNT; i++)
        classes[i] = g_ptr_array_new();
    for (guint i = 0; i < threads->len; i++) {
        HaskellThread *thread = &g_array_index(threads, HaskellThread, i);
        bool is_held_up = thread->state == THREAD_RUNNABLE &&
                          g_hash_table_add(capabilities, as_key(thread->capability)) &&
                          !capability_runs_thread(reader->memory, thread->capability);
        if (is_held_up)
            g_hash_table_add(lister->held_up, as_key(thread->id));
        bool is_stalled =
            is_held_up && may_stall && g_hash_table_contains(held_up_before, as_key(thread->id));
        if (thread->state == THREAD_RUNNING || (is_held_up && !is_stalled))
            add_running(lister, reader, thread, listing);
        else
            g_ptr_array_add(classes[class_of(lister, reader, thread)], thread);
        listing->blocked_count += thread_is_blocked(thread);
    }
    for (int i = 0; i < CLASS_COUNT; i++) {
        park_some(lister, reader, classes[i], listing);
        g_ptr_array_unref(classes[i]);
    }
}

ThreadListing *thread_lister_list(ThreadLister *lister, const Runtime *runtime, uint64_t *cost) {
    uint64_t started = clock_now();
    uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
    FinishedThreads finished;
    for (int attempt = 1; !threads_list_and_count(runtime, &lister->memory, threads, &finished);
         attempt++) {
        if (attempt == LISTING_ATTEMPTS || clock_now() - started < QUICK_LISTING)
            return NULL;
        g_array_set_size(threads, 0);
    }
    page_cache_forget(lister->cache);
    Memory memory = page_cache_memory(lister->cache);
    ObjectReader reader = {runtime, &memory};
    lock_tagger_update(lister->tagger, &reader, threads);
    *cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - used;
    ThreadListing *listing = thread_listing_create();
    listing->unfinished_count = threads->len;
    listing->finished = finished;
    listing->major_collections =
        runtime_collections(runtime, &memory, runtime->generation_count - 1);
    sort_out(lister, &reader, threads, listing);
    return listing;
}
