// A thread may live for a millisecond, and to list twenty thousand takes twenty. So the newest
// threads, among which are all the brief ones, come first, and one of them that is chosen is copied
// the moment that it is met. The rest are chosen afterwards, by class, which it takes the whole
// listing to know.
#include "events/wall/thread_lister.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "events/wall/lock_tagger.h"
#include "events/wall/owners.h"
#include "process/process.h"

// Of more waiting threads than this in one class, some are chosen to stand for the rest.
#define THREADS_PER_CLASS 32
// So many at the front of a list may be brief, though they have lived through a collection.
#define FRONT_THREADS 256
// A listing of few threads is less often spoilt by a collection than one of many. So that moments
// with few are not favoured, it is tried again for this long, in which the threads hardly change.
#define RETRY_TIME (3 * MILLISECOND)
#define FIRST_RETRY_MICROSECONDS 20
// If we lost the CPU for longer while at the recent threads, brief ones have ended unseen.
#define LONGEST_INTERRUPTION (200 * MICROSECOND)

// Each is sampled apart, so that the few threads that matter are not lost among the many idle.
typedef enum { CLASS_HOLDERS, CLASS_ACTIVE, CLASS_QUEUED, CLASS_ALONE, CLASS_COUNT } ThreadClass;

typedef enum { UNCOVERED, COVERED_IF_ALONE, COVERED_AS_RECENT } Coverage; // by `visit`

// What it takes later to unwind, name and write one sample.
#define COST_OF_SAMPLE (10 * MICROSECOND)

struct ThreadLister {
    Memory memory;
    Capturer *capturer;
    LockTagger *tagger;
    Owners *owners;
    Peers *peers;
    PageCache *cache;
    GHashTable *held_up;   // the ids of the threads that were so at the last listing
    uint32_t collections;  // by then
    uint64_t last_manager; // the greatest id of one, by the last whole listing
    uint64_t turns[2];     // how many listings of each kind there have been
};

static void parked_clear(void *parked) {
    g_free(((ParkedThread *)parked)->snapshot);
}

static GArray *parked_threads_create(void) {
    GArray *parked = g_array_new(false, false, sizeof(ParkedThread));
    g_array_set_clear_func(parked, parked_clear);
    return parked;
}

static ThreadListing *thread_listing_create(void) {
    ThreadListing *listing = g_atomic_rc_box_new0(ThreadListing);
    listing->parked = parked_threads_create();
    listing->running = g_array_new(false, false, sizeof(CapabilityThread));
    listing->stalled = g_array_new(false, false, sizeof(uint64_t));
    return listing;
}

static void thread_listing_clear(void *pointer) {
    ThreadListing *listing = pointer;
    g_array_unref(listing->parked);
    g_array_unref(listing->running);
    g_array_unref(listing->stalled);
}

ThreadListing *thread_listing_ref(ThreadListing *listing) {
    return g_atomic_rc_box_acquire(listing);
}

void thread_listing_unref(ThreadListing *listing) {
    if (listing)
        g_atomic_rc_box_release_full(listing, thread_listing_clear);
}

size_t thread_listing_bytes(const ThreadListing *listing) {
    size_t bytes = sizeof *listing + listing->running->len * sizeof(CapabilityThread);
    for (guint i = 0; i < listing->parked->len; i++)
        bytes += g_array_index(listing->parked, ParkedThread, i).snapshot->size;
    return bytes;
}

const CapabilityThread *thread_listing_running(const ThreadListing *listing, uint64_t id) {
    for (guint i = 0; listing && i < listing->running->len; i++) {
        const CapabilityThread *running = &g_array_index(listing->running, CapabilityThread, i);
        if (running->thread.id == id)
            return running;
    }
    return NULL;
}

ThreadLister *thread_lister_create(pid_t pid, CaptureOptions capture, PeerOracle oracle) {
    ThreadLister *lister = g_new(ThreadLister, 1);
    *lister = (ThreadLister){process_memory(pid),         capturer_create(capture),
                             lock_tagger_create(),        owners_create(pid),
                             peers_create(pid, oracle),   page_cache_create(process_memory(pid)),
                             g_hash_table_new(NULL, NULL)};
    return lister;
}

void thread_lister_destroy(ThreadLister *lister) {
    capturer_destroy(lister->capturer);
    lock_tagger_destroy(lister->tagger);
    owners_destroy(lister->owners);
    peers_destroy(lister->peers);
    page_cache_destroy(lister->cache);
    g_hash_table_unref(lister->held_up);
    g_free(lister);
}

typedef struct {
    ThreadLister *lister;
    const Runtime *runtime;
    GArray *threads;      // of HaskellThread
    GByteArray *coverage; // the Coverage of each
    ThreadListing *listing;
    GArray *settled;       // of ParkedThread: those chosen of the threads that are not recent
    uint64_t time_off_cpu; // ours, from the start to the last of the newest threads
} Walk;

static uint64_t own_time_off_cpu(void) {
    return clock_now() - clock_read(CLOCK_THREAD_CPUTIME_ID);
}

// The first THREADS_PER_CLASS threads of a list are all copied, then every second, every fourth and
// so on, each time for twice as long. The choice moves on with each listing, so all have their
// turn.
static void visit(void *context, const Memory *cached, const HaskellThread *thread, size_t place,
                  bool is_recent) {
    Walk *walk = context;
    ThreadLister *lister = walk->lister;
    walk->listing->newest_thread = MAX(walk->listing->newest_thread, thread->id);
    uint8_t coverage = is_recent               ? COVERED_AS_RECENT
                       : place < FRONT_THREADS ? COVERED_IF_ALONE
                                               : UNCOVERED;
    g_byte_array_append(walk->coverage, &coverage, 1);
    if (coverage == UNCOVERED)
        return;
    size_t stride =
        (size_t)1 << g_bit_storage(place / THREADS_PER_CLASS) >> (place < THREADS_PER_CLASS);
    uint64_t turn = lister->turns[true] + (is_recent ? lister->turns[false] : 0);
    if ((place + turn) % stride != 0 || thread->state == THREAD_RUNNING)
        return;
    ParkedThread parked = {NULL, *thread, (double)stride, .is_settled = !is_recent};
    parked_thread_copy(&parked, lister->capturer,
                       &(ClosureReader){&walk->runtime->file.layout, cached}, &lister->memory);
    if (!parked.snapshot)
        parked_thread_copy_anew(&parked, lister->capturer, walk->runtime, &lister->memory);
    if (parked.snapshot)
        g_array_append_val(is_recent ? walk->listing->parked : walk->settled, parked);
    if (is_recent && place < THREADS_PER_CLASS)
        walk->time_off_cpu = own_time_off_cpu();
}

static bool walk_threads(Walk *walk, bool is_whole) {
    ThreadListing *listing = walk->listing;
    uint64_t started = clock_now();
    for (gulong rest = FIRST_RETRY_MICROSECONDS;; g_usleep(rest), rest *= 2) {
        g_array_set_size(walk->threads, 0);
        g_byte_array_set_size(walk->coverage, 0);
        g_array_set_size(listing->parked, 0);
        g_array_set_size(walk->settled, 0);
        uint64_t before = walk->time_off_cpu = own_time_off_cpu();
        ThreadWalk order = {!is_whole, visit, walk};
        bool is_listed = threads_walk(walk->runtime, &walk->lister->memory, walk->threads, &order);
        listing->finished = order.finished;
        if ((is_listed && walk->time_off_cpu < before + LONGEST_INTERRUPTION) ||
            clock_now() - started > RETRY_TIME)
            return is_listed;
    }
}

// A capability that runs no thread though one is runnable is in the scheduler or the collector,
// and its time goes by CPU samples. But if it stays so from one listing to the next with no
// collection between, it is waiting for other capabilities to stop, and may use no CPU at all. That
// takes a thread that still runs: without one, a long collection is under way.
static void list_running(ThreadLister *lister, const Runtime *runtime, ThreadListing *listing) {
    const Memory *memory = &lister->memory;
    g_autoptr(GHashTable) held_up_before = lister->held_up;
    lister->held_up = g_hash_table_new(NULL, NULL);
    uint32_t collections_before = lister->collections;
    lister->collections = runtime_all_collections(runtime, memory);
    bool may_stall = false;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t capability = runtime->capabilities[i];
        CapabilityThread running = {0};
        bool is_current;
        if (!capability_read_thread(runtime, memory, capability, &running.thread, &is_current) ||
            running.thread.state == THREAD_FOREIGN)
            continue;
        running.thread.capability = capability;
        running.thread.state = is_current ? THREAD_RUNNING : THREAD_RUNNABLE;
        may_stall |= is_current && lister->collections == collections_before;
        if (!is_current)
            g_hash_table_add(lister->held_up, as_key(running.thread.id));
        running.tag = lock_tagger_transaction(runtime, lister->cache, &running.thread);
        g_array_append_val(listing->running, running);
    }
    for (guint i = listing->running->len; may_stall && i-- > 0;) {
        const HaskellThread *thread = &g_array_index(listing->running, CapabilityThread, i).thread;
        if (thread->state != THREAD_RUNNABLE ||
            !g_hash_table_contains(held_up_before, as_key(thread->id)))
            continue;
        g_array_append_vals(listing->stalled, &thread->capability, 1);
        g_array_remove_index(listing->running, i);
    }
}

// CPU samples have its time. It may have been running a moment ago, and have stopped for a
// collection.
static bool is_about_to_run(const ThreadListing *listing, const HaskellThread *thread) {
    return thread->state == THREAD_RUNNABLE && thread_listing_running(listing, thread->id);
}

// Holders were sought after the thread was listed, so one that has moved on between may be none.
static void tag(const Walk *walk, ParkedThread *parked, const HaskellThread *listed) {
    const ThreadLister *lister = walk->lister;
    parked->thread.is_manager = parked->thread.id <= lister->last_manager;
    parked->tag = lock_tagger_tag(lister->tagger, &parked->thread);
    parked->held = lock_tagger_held(lister->tagger, &parked->thread);
    HaskellThread now = parked->thread;
    if (parked->held.role != LOCK_ROLE_HOLDS ||
        (thread_refresh(walk->runtime, &lister->memory, &now) && now.state == listed->state &&
         now.lock == listed->lock))
        return;
    parked->held = (LockTag){0};
    if (parked->tag.role == LOCK_ROLE_HOLDS)
        parked->tag = (LockTag){0};
}

// Those that share a lock with another recent thread count as settled, since only a whole listing
// tells who holds it and how many wait.
static void sort_out_recent(const Walk *walk) {
    g_autoptr(GHashTable) once = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < walk->threads->len; i++) {
        uint64_t lock = g_array_index(walk->threads, HaskellThread, i).lock;
        if (walk->coverage->data[i] == COVERED_AS_RECENT && lock &&
            !g_hash_table_add(once, as_key(lock)))
            g_hash_table_add(shared, as_key(lock));
    }
    GArray *all = walk->listing->parked;
    for (guint i = all->len; i-- > 0;) {
        ParkedThread *parked = &g_array_index(all, ParkedThread, i);
        parked->is_settled = g_hash_table_contains(shared, as_key(parked->thread.lock));
        tag(walk, parked, &parked->thread);
        if (is_about_to_run(walk->listing, &parked->thread) ||
            (parked->is_settled && !walk->listing->is_whole))
            g_array_remove_index_fast(all, i);
    }
}

// A thread that has started to run is left out, since another was listed as its capability's.
// Where a few stand for many that wait, most that cannot be copied have been moved by a collection,
// so the others stand for them too. If none is left, their time is for the next listing to give.
static void park_some(const Walk *walk, const GPtrArray *threads) {
    ThreadLister *lister = walk->lister;
    ThreadListing *listing = walk->listing;
    guint stride = (threads->len + THREADS_PER_CLASS - 1) / THREADS_PER_CLASS;
    guint first = listing->parked->len;
    for (guint i = stride ? (guint)(lister->turns[true] % stride) : 0; i < threads->len;
         i += stride) {
        const HaskellThread *thread = threads->pdata[i];
        ParkedThread parked = {NULL, *thread, stride, .is_settled = true};
        parked_thread_copy_anew(&parked, lister->capturer, walk->runtime, &lister->memory);
        if (!parked.snapshot)
            continue;
        tag(walk, &parked, thread);
        g_array_append_val(listing->parked, parked);
    }
    if (stride < 2 || !thread_is_blocked(threads->pdata[0]))
        return;
    guint copied = listing->parked->len - first;
    listing->is_whole &= copied > 0;
    for (guint i = first; i < listing->parked->len; i++)
        g_array_index(listing->parked, ParkedThread, i).multiplier = (double)threads->len / copied;
}

static ThreadClass class_of(const ThreadLister *lister, const HaskellThread *thread) {
    if (lock_tagger_is_holder(lister->tagger, thread))
        return CLASS_HOLDERS;
    if (!thread_is_blocked(thread))
        return CLASS_ACTIVE;
    return lock_tagger_tag(lister->tagger, thread).queue > 1 ? CLASS_QUEUED : CLASS_ALONE;
}

static void park_settled(const Walk *walk) {
    FOR_EACH_ELEMENT (ParkedThread, parked, walk->settled) {
        if (class_of(walk->lister, &parked->thread) != CLASS_ALONE)
            continue;
        tag(walk, parked, &parked->thread);
        g_array_append_val(walk->listing->parked, *parked);
        parked->snapshot = NULL;
    }
    GPtrArray *classes[CLASS_COUNT];
    for (int i = 0; i < CLASS_COUNT; i++)
        classes[i] = g_ptr_array_new();
    for (guint i = 0; i < walk->threads->len; i++) {
        HaskellThread *thread = &g_array_index(walk->threads, HaskellThread, i);
        Coverage coverage = walk->coverage->data[i];
        if (coverage == COVERED_AS_RECENT || thread->state == THREAD_RUNNING ||
            is_about_to_run(walk->listing, thread))
            continue;
        ThreadClass class = class_of(walk->lister, thread);
        if (class != CLASS_ALONE || coverage == UNCOVERED)
            g_ptr_array_add(classes[class], thread);
    }
    for (int i = 0; i < CLASS_COUNT; i++) {
        park_some(walk, classes[i]);
        g_ptr_array_unref(classes[i]);
    }
}

static void tag_running(ThreadLister *lister, const Runtime *runtime, ThreadListing *listing) {
    for (guint i = listing->running->len; i-- > 0;) {
        CapabilityThread *running = &g_array_index(listing->running, CapabilityThread, i);
        if (running->tag.role == LOCK_ROLE_NONE)
            running->tag = lock_tagger_held(lister->tagger, &running->thread);
        ParkedThread in_call = {NULL, running->thread, 1, .tag = running->tag};
        if (running->thread.state == THREAD_RUNNING)
            in_call.snapshot = owners_capture_call(lister->owners, lister->capturer, runtime,
                                                   &lister->memory, &running->thread);
        if (!in_call.snapshot)
            continue;
        g_array_append_val(listing->parked, in_call);
        g_array_remove_index(listing->running, i);
    }
}

static void find_peers(const ThreadLister *lister, const Runtime *runtime, const Memory *memory,
                       const ThreadListing *listing) {
    FOR_EACH_ELEMENT (ParkedThread, parked, listing->parked) {
        const HaskellThread *thread = &parked->thread;
        Sleeper sleeper;
        if (parked->descriptor)
            parked->peer = peers_describe(lister->peers, (uint32_t)parked->descriptor - 1);
        else if (thread->state == THREAD_FOREIGN && !thread->is_manager &&
                 owners_read_call(lister->owners, foreign_call_owner(runtime, memory, thread),
                                  &sleeper))
            parked->peer = peers_describe_call(lister->peers, &sleeper);
    }
}

static void count_threads(ThreadLister *lister, const GArray *threads, ThreadListing *listing) {
    listing->unfinished_count = threads->len;
    lister->last_manager = 0;
    FOR_EACH_ELEMENT (const HaskellThread, thread, threads) {
        listing->blocked_count += thread_is_blocked(thread);
        lister->last_manager = MAX(lister->last_manager, thread->is_manager ? thread->id : 0);
    }
}

// A thread that stands for others gives one sample for itself, and one for them.
static uint64_t count_samples(const ThreadListing *listing) {
    uint64_t count = 0;
    FOR_EACH_ELEMENT (const ParkedThread, parked, listing->parked)
        count += parked->multiplier > 1 ? 2 : 1;
    return count;
}

ThreadListing *thread_lister_list(ThreadLister *lister, const Runtime *runtime, bool is_whole,
                                  uint64_t *cost) {
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
    g_autoptr(GByteArray) coverage = g_byte_array_new();
    ThreadListing *listing = thread_listing_create();
    listing->is_whole = is_whole;
    uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    list_running(lister, runtime, listing);
    g_autoptr(GArray) settled = parked_threads_create();
    Walk walk = {lister, runtime, threads, coverage, listing, settled};
    if (!walk_threads(&walk, is_whole)) {
        thread_listing_unref(listing);
        return NULL;
    }
    page_cache_forget(lister->cache);
    Memory memory = page_cache_memory(lister->cache);
    lock_tagger_update(lister->tagger, runtime, &memory, threads);
    *cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - used;
    if (is_whole)
        count_threads(lister, threads, listing);
    else
        *cost += count_samples(listing) * COST_OF_SAMPLE;
    listing->major_collections =
        runtime_collections(runtime, &memory, runtime->generation_count - 1);
    sort_out_recent(&walk);
    tag_running(lister, runtime, listing);
    park_settled(&walk);
    find_peers(lister, runtime, &memory, listing);
    lister->turns[is_whole]++;
    return listing;
}

// The OS thread that leads a collection has every capability that sits it out, and its delay is
// that of them all.
GArray *thread_lister_take_delays(ThreadLister *lister, const Runtime *runtime,
                                  const ThreadListing *listing) {
    GArray *delays = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GHashTable) by_task = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (const CapabilityThread, running, listing->running) {
        CapabilityOwner owner =
            capability_owner(runtime, &lister->memory, running->thread.capability);
        void *task = as_key(owner.task);
        if (!g_hash_table_contains(by_task, task))
            g_hash_table_insert(by_task, task, as_key(owners_take_delay(lister->owners, owner)));
        g_array_append_vals(delays,
                            &(uint64_t){GPOINTER_TO_SIZE(g_hash_table_lookup(by_task, task))}, 1);
    }
    return delays;
}

// A collection that moves a thread spoils only the first word of the old copy.
GArray *thread_lister_next_to_run(ThreadLister *lister, const Runtime *runtime) {
    GArray *ids = g_array_new(false, false, sizeof(uint64_t));
    ClosureReader reader = {&runtime->file.layout, &lister->memory};
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t capability = runtime->capabilities[i];
        if (memory_field(&lister->memory, capability + CAPABILITY_RUN_QUEUE_LENGTH, 4) == 0)
            continue;
        uint64_t tso = memory_field(&lister->memory, capability + CAPABILITY_RUN_QUEUE, WORD);
        uint64_t id = (uint32_t)closure_field(&reader, tso, TSO_ID + reader.layout->tso_shift);
        g_array_append_val(ids, id);
    }
    return ids;
}
