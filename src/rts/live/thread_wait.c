// A thread's `why_blocked` is a number from GHC's rts/include/rts/Constants.h, which says what its
// `block_info` points to (rts/include/rts/storage/Closures.h):
//
//   an MVar        the MVar
//   a black hole   a message, which names the black hole; that points to its owner, or to a queue
//                  of waiters that names the owner
//   throwTo        a message, which names the target
//   STM            nothing; the thread's transaction lists the TVars that it has read
//
// The numbers were the same up to GHC 9.14, and have been changed since. Which release will have
// the new ones is not known, so for a later runtime a number counts only if those objects agree.
#include "rts/live/thread_wait.h"

#include "rts/live/transaction.h"

#define LAST_VERSION_WITH_KNOWN_REASONS 91499
#define REASON_COUNT 16

// A gap, which reads as THREAD_RUNNING, is a number with no meaning.
static const ThreadState known_reasons[REASON_COUNT] = {
    [BLOCKED_ON_MVAR] = THREAD_MVAR,         [BLOCKED_ON_BLACK_HOLE] = THREAD_BLACK_HOLE,
    [BLOCKED_ON_READ] = THREAD_IO,           [BLOCKED_ON_WRITE] = THREAD_IO,
    [BLOCKED_ON_DELAY] = THREAD_DELAY,       [BLOCKED_ON_STM] = THREAD_STM,
    [BLOCKED_ON_CALL] = THREAD_FOREIGN,      [BLOCKED_ON_INTERRUPTIBLE_CALL] = THREAD_FOREIGN,
    [BLOCKED_ON_THROW_TO] = THREAD_THROW_TO, [BLOCKED_ON_MIGRATION] = THREAD_RUNNABLE,
    [BLOCKED_ON_READ_MVAR] = THREAD_MVAR,    [BLOCKED_ON_COMPLETION] = THREAD_IO};
static const ThreadState renumbered_reasons[REASON_COUNT] = {
    [1] = THREAD_MVAR,    [2] = THREAD_MVAR,     [3] = THREAD_BLACK_HOLE, [4] = THREAD_THROW_TO,
    [5] = THREAD_IO,      [6] = THREAD_IO,       [7] = THREAD_DELAY,      [8] = THREAD_STM,
    [9] = THREAD_FOREIGN, [10] = THREAD_FOREIGN, [11] = THREAD_RUNNABLE};

// The state that the objects show whatever the number, or THREAD_UNKNOWN.
static ThreadState state_by_objects(const ClosureReader *reader, uint64_t block_info,
                                    const HaskellThread *thread) {
    uint32_t type = closure_type(reader->memory, block_info);
    if (type == TYPE_MVAR_CLEAN || type == TYPE_MVAR_DIRTY)
        return THREAD_MVAR;
    if (type == TYPE_PRIM || type == TYPE_MUT_PRIM) {
        uint32_t subject =
            closure_type(reader->memory, closure_field(reader, block_info, MESSAGE_SUBJECT));
        if (subject == TYPE_TSO || subject == TYPE_BLACKHOLE)
            return subject == TYPE_TSO ? THREAD_THROW_TO : THREAD_BLACK_HOLE;
    }
    return transaction_is_open(reader, thread) ? THREAD_STM : THREAD_UNKNOWN;
}

static bool agrees(ThreadState state, ThreadState by_objects) {
    bool has_objects = state == THREAD_MVAR || state == THREAD_BLACK_HOLE ||
                       state == THREAD_THROW_TO || state == THREAD_STM;
    return state != THREAD_RUNNING && by_objects == (has_objects ? state : THREAD_UNKNOWN);
}

static ThreadState state_of(const ClosureReader *reader, uint32_t why_blocked, uint64_t block_info,
                            const HaskellThread *thread) {
    if (why_blocked == 0)
        return THREAD_RUNNABLE;
    ThreadState known = why_blocked < REASON_COUNT ? known_reasons[why_blocked] : THREAD_RUNNING;
    if (reader->layout->version <= LAST_VERSION_WITH_KNOWN_REASONS)
        return known == THREAD_RUNNING ? THREAD_UNKNOWN : known;
    ThreadState renumbered = renumbered_reasons[why_blocked % REASON_COUNT]; // the rest are flags
    ThreadState by_objects = state_by_objects(reader, block_info, thread);
    bool known_agrees = agrees(known, by_objects);
    if (known != renumbered && known_agrees == agrees(renumbered, by_objects))
        return THREAD_UNKNOWN;
    if (known == renumbered)
        return known_agrees ? known : THREAD_UNKNOWN;
    return known_agrees ? known : renumbered;
}

static uint64_t owner_of(const ClosureReader *reader, uint64_t black_hole) {
    uint64_t owner = closure_field(reader, black_hole, INDIRECTEE);
    return thread_id_of(reader, closure_type(reader->memory, owner) == TYPE_BLOCKING_QUEUE
                                    ? closure_field(reader, owner, BLOCKING_QUEUE_OWNER)
                                    : owner);
}

void thread_wait_read(const ClosureReader *reader, uint32_t why_blocked, uint64_t block_info,
                      HaskellThread *thread) {
    thread->state = state_of(reader, why_blocked, block_info, thread);
    if (thread->state == THREAD_MVAR) {
        thread->lock = block_info;
    } else if (thread->state == THREAD_STM) {
        thread->lock = transaction_last_variable(reader, thread);
    } else if (thread->state == THREAD_THROW_TO) {
        thread->other_thread =
            thread_id_of(reader, closure_field(reader, block_info, MESSAGE_SUBJECT));
    } else if (thread->state == THREAD_BLACK_HOLE) {
        thread->lock = untag(closure_field(reader, block_info, MESSAGE_SUBJECT));
        thread->other_thread = owner_of(reader, thread->lock);
    }
}
