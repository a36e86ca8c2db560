// Samples are first added up by the lock that their tag names (profile/lock_tag.h), which holds
// only until a collection moves it. Those sums are then merged by where their waiters are.
#include "analysis/threads/locks.h"

#include "names/wait_reason.h"
#include "profile/charge.h"
#include "profile/lock_tag.h"

// Shares of the selected time.
#define CONVOY_LEAST_QUEUED 0.2
#define STARVED_LEAST_DOOMED 0.1
// Shares of the waiting time. One worker of a pool is busy often enough by chance, so a holder who
// was only guessed has to be there nearly always.
#define CONVOY_LEAST_SURELY_HELD 0.3
#define CONVOY_LEAST_HELD 0.8
// A share of the time held. Idle readers of a Chan hold its lock in turn, but only wait with it.
#define CONVOY_LEAST_WORKED 0.2

typedef struct {
    LockKind kind;
    uint32_t process;
    uint64_t waiting_time;
    double queued_time; // during which it had waiters
    double held_time;
    uint64_t waited_by_holding[HELD_SURELY + 1];
    double worked_time; // of the time held: the holder did not wait for another lock
    bool is_passed_on;
    uint64_t longest_queue;
    GHashTable *waiters; // both of PlaceTotal
    GHashTable *holders;
    GHashTable *waiting_threads; // both sets of ids
    GHashTable *holding_threads;
} LockSum;

typedef struct {
    GHashTable *locks;   // LockSum, by process and lock
    GHashTable *blocked; // PlaceTotal, as are the next two
    GHashTable *transactions;
    GHashTable *doomed;
} Sums;

static LockSum *sum_create(uint32_t process) {
    LockSum *sum = g_new(LockSum, 1);
    *sum = (LockSum){.process = process,
                     .waiters = place_totals_create(),
                     .holders = place_totals_create(),
                     .waiting_threads = g_hash_table_new(NULL, NULL),
                     .holding_threads = g_hash_table_new(NULL, NULL)};
    return sum;
}

static void sum_destroy(void *pointer) {
    LockSum *sum = pointer;
    g_hash_table_unref(sum->waiters);
    g_hash_table_unref(sum->holders);
    g_hash_table_unref(sum->waiting_threads);
    g_hash_table_unref(sum->holding_threads);
    g_free(sum);
}

static LockKind kind_of(const Sample *sample) {
    Text reason = location_innermost(sample->stack[sample->depth - 1])->name;
    if (g_strcmp0(reason, wait_reason_frame(THREAD_STM)) == 0)
        return LOCK_TVAR;
    return g_strcmp0(reason, wait_reason_frame(THREAD_BLACK_HOLE)) == 0 ? LOCK_BLACK_HOLE
                                                                        : LOCK_MVAR;
}

static void add_to_lock(Sums *sums, const Sample *sample, const ShownStack *stack, LockTag tag) {
    uint32_t process = sample->process ? sample->process->id : 0;
    void *key = as_key((uint64_t)process << 32 | tag.lock);
    LockSum *sum = g_hash_table_lookup(sums->locks, key);
    if (!sum)
        g_hash_table_insert(sums->locks, key, sum = sum_create(process));
    bool holds = tag.role == LOCK_ROLE_HOLDS;
    place_totals_add(holds ? sum->holders : sum->waiters, stack, sample->weight);
    if (sample->haskell_thread)
        g_hash_table_add(holds ? sum->holding_threads : sum->waiting_threads,
                         as_key(sample->haskell_thread));
    // A holder's wait for a delay or for I/O is one for an MVar too, which only its own sample
    // tells.
    sum->worked_time += holds && tag.holder_waits ? (double)sample->weight : 0;
    if (holds)
        return;
    double share = (double)sample->weight / MAX(tag.queue, 1);
    sum->kind = kind_of(sample);
    sum->waiting_time += sample->weight;
    sum->queued_time += share;
    sum->held_time += tag.holding == HELD_BY_UNKNOWN ? 0 : share;
    sum->worked_time += tag.holding == HELD_BY_UNKNOWN || tag.holder_waits ? 0 : share;
    sum->is_passed_on |= tag.is_passed_on;
    sum->waited_by_holding[MIN(tag.holding, HELD_SURELY)] += sample->weight;
    sum->longest_queue = MAX(sum->longest_queue, tag.queue);
}

static void take(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    Sums *sums = context;
    LockTag tag = lock_tag_unpack(sample->waits_for);
    bool is_contended = tag.queue > 1 || tag.holding != HELD_BY_UNKNOWN;
    if (sample->depth == 0 || is_left_out_of_tables(sample))
        return;
    if (sample->activity == ACTIVITY_WAITING)
        place_totals_add(sums->blocked, stack, sample->weight);
    if ((tag.role == LOCK_ROLE_WAITS || tag.role == LOCK_ROLE_HOLDS) && is_contended)
        add_to_lock(sums, sample, stack, tag);
    if (tag.role == LOCK_ROLE_IN_TRANSACTION || tag.role == LOCK_ROLE_IN_DOOMED_TRANSACTION)
        place_totals_add(sums->transactions, stack, sample->weight);
    if (tag.role == LOCK_ROLE_IN_DOOMED_TRANSACTION)
        place_totals_add(sums->doomed, stack, sample->weight);
}

static void merge_by_place(const LockSum *part, GHashTable *merged) {
    if (part->waiting_time == 0)
        return;
    LockPlace place = place_totals_heaviest(part->waiters);
    char *key = g_strdup_printf("%u %d %s", part->process, part->kind, or_empty(place.function));
    lock_place_clear(&place);
    LockSum *sum = g_hash_table_lookup(merged, key);
    if (sum)
        g_free(key);
    else
        g_hash_table_insert(merged, key, sum = sum_create(part->process));
    sum->kind = part->kind;
    sum->waiting_time += part->waiting_time;
    sum->queued_time += part->queued_time;
    sum->held_time += part->held_time;
    sum->worked_time += part->worked_time;
    sum->is_passed_on |= part->is_passed_on;
    for (int i = 0; i <= HELD_SURELY; i++)
        sum->waited_by_holding[i] += part->waited_by_holding[i];
    sum->longest_queue = MAX(sum->longest_queue, part->longest_queue);
    place_totals_merge(sum->waiters, part->waiters);
    place_totals_merge(sum->holders, part->holders);
    FOR_EACH_VALUE (void *, thread, part->waiting_threads)
        g_hash_table_add(sum->waiting_threads, thread);
    FOR_EACH_VALUE (void *, thread, part->holding_threads)
        g_hash_table_add(sum->holding_threads, thread);
}

static void append_lock(Locks *locks, const LockSum *sum) {
    double waited = (double)sum->waiting_time;
    double surely = (double)sum->waited_by_holding[HELD_SURELY];
    bool is_held =
        surely >= CONVOY_LEAST_SURELY_HELD * waited ||
        surely + (double)sum->waited_by_holding[HELD_PERHAPS] >= CONVOY_LEAST_HELD * waited;
    Lock lock = {sum->kind,
                 sum->waiting_time,
                 is_held ? (uint64_t)sum->held_time : 0,
                 waited / sum->queued_time,
                 sum->longest_queue,
                 g_hash_table_size(sum->waiting_threads),
                 place_totals_heaviest(sum->waiters),
                 is_held ? place_totals_heaviest(sum->holders) : (LockPlace){0}};
    // A holder that runs has a sample only if it still holds the lock at the next tick of the CPU.
    bool takes_turns = sum->is_passed_on || g_hash_table_size(sum->holding_threads) > 1;
    lock.is_convoy = is_held && lock.mean_queue >= 2 && takes_turns &&
                     sum->worked_time >= CONVOY_LEAST_WORKED * sum->held_time &&
                     sum->queued_time >= CONVOY_LEAST_QUEUED * (double)locks->duration;
    g_array_append_val(locks->locks, lock);
}

static void append_transactions(Locks *locks, const Sums *sums) {
    FOR_EACH_VALUE (const PlaceTotal *, all, sums->transactions) {
        const PlaceTotal *doomed = g_hash_table_lookup(sums->doomed, all->place.function);
        Transaction transaction = {lock_place_copy(&all->place), all->weight,
                                   doomed ? doomed->weight : 0};
        transaction.is_starved =
            2 * transaction.doomed_time > transaction.time &&
            (double)transaction.doomed_time >= STARVED_LEAST_DOOMED * (double)locks->duration;
        g_array_append_val(locks->transactions, transaction);
    }
}

static int compare_locks(const void *a, const void *b) {
    return COMPARE(((const Lock *)b)->waiting_time, ((const Lock *)a)->waiting_time);
}

static int compare_transactions(const void *a, const void *b) {
    return COMPARE(((const Transaction *)b)->doomed_time, ((const Transaction *)a)->doomed_time);
}

static void lock_clear(void *lock) {
    lock_place_clear(&((Lock *)lock)->waiter);
    lock_place_clear(&((Lock *)lock)->holder);
}

static void transaction_clear(void *transaction) {
    lock_place_clear(&((Transaction *)transaction)->place);
}

Locks *locks_of(const Source *source) {
    Locks *locks = g_new(Locks, 1);
    *locks = (Locks){ARRAY_OF(Lock, lock_clear), ARRAY_OF(Transaction, transaction_clear),
                     .duration = source_duration(source)};
    Source wall;
    if (!source_find_event(source, EVENT_WALL, &wall))
        return locks;
    g_autoptr(GHashTable) by_lock = g_hash_table_new_full(NULL, NULL, NULL, sum_destroy);
    g_autoptr(GHashTable) blocked = place_totals_create();
    g_autoptr(GHashTable) transactions = place_totals_create();
    g_autoptr(GHashTable) doomed = place_totals_create();
    Sums sums = {by_lock, blocked, transactions, doomed};
    source_replay(&wall, (StackConsumer){&sums, take});

    g_autoptr(GHashTable) merged =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sum_destroy);
    FOR_EACH_VALUE (const LockSum *, part, by_lock)
        merge_by_place(part, merged);
    FOR_EACH_VALUE (const LockSum *, sum, merged)
        append_lock(locks, sum);
    g_array_sort(locks->locks, compare_locks);
    append_transactions(locks, &sums);
    g_array_sort(locks->transactions, compare_transactions);
    locks->threads = thread_growth_of(source);
    LockPlace most_blocked = place_totals_heaviest(blocked);
    locks->threads.function = most_blocked.function;
    lock_place_clear(&most_blocked);
    return locks;
}

void locks_destroy(Locks *locks) {
    if (!locks)
        return;
    g_array_unref(locks->locks);
    g_array_unref(locks->transactions);
    g_free(locks);
}

const char *lock_kind_name(LockKind kind) {
    static const char *const names[LOCK_KIND_COUNT] = {"MVar", "TVar", "black hole"};
    return names[kind];
}
