// Two kinds of frame hold a closure that says what a wait is for (GHC's
// rts/include/rts/storage/Closures.h). A catch frame ends with its handler. An atomically frame
// has the transaction, which is run again each time that the thread wakes, and then its result.
#include "rts/live/thread_stack.h"

#include "base/clock.h"
#define LONGEST_OVERDUE (3600 * SECOND)
#define LAST_MANAGER_TABLE 31

// Passes through evaluated thunks and partial applications.
static uint64_t function_code(const ClosureReader *reader, uint64_t closure) {
    closure = closure_follow(reader, closure);
    if (closure_type(reader->memory, closure) == TYPE_PAP)
        closure = closure_follow(reader, closure_field(reader, closure, PAP_FUNCTION));
    uint64_t code = closure_code(reader->memory, closure);
    return type_has_own_code(info_type(reader->memory, code)) ? code : 0;
}

// The address just past the first frame of that type among the top `count`, or 0.
static uint64_t end_of_frame(const ClosureReader *reader, const HaskellThread *thread,
                             uint32_t type, int count) {
    uint64_t sp = thread_top_chunk(reader, thread->tso).sp;
    for (int i = 0; sp && i < count; i++) {
        FrameShape shape = info_frame_shape(reader->memory, memory_field(reader->memory, sp, WORD));
        sp += (uint64_t)shape.words * WORD;
        if (shape.type == type)
            return sp;
    }
    return 0;
}

// The handler that cancels a masked wait for an MVar, or 0.
static uint64_t canceller_of(const ClosureReader *reader, const HaskellThread *thread) {
    // The wait has one frame, and a profiled build may add some that restore the cost centre.
    uint64_t end =
        end_of_frame(reader, thread, TYPE_CATCH_FRAME, reader->layout->header_extra ? 4 : 2);
    return end ? memory_field(reader->memory, end - WORD, WORD) : 0;
}

// Without threads, the thread has it in a field. With them, its handler calls unregisterFd_ (in
// GHC.Event.Manager), whose arguments GHC has unpacked. So the handler's last four words are the
// two bounds of the manager's array of tables, the descriptor, and the wait's serial number.
int thread_awaited_descriptor(const ClosureReader *reader, const HaskellThread *thread) {
    if (thread->state == THREAD_IO)
        return (int)closure_field(reader, thread->tso, TSO_BLOCK_INFO + reader->layout->tso_shift);
    uint64_t handler =
        thread->state == THREAD_MVAR && thread->is_masked ? canceller_of(reader, thread) : 0;
    InfoTable table;
    if (!handler ||
        !info_table_read(reader->memory, closure_code(reader->memory, handler), &table) ||
        table.type != TYPE_FUN || table.others != 4)
        return -1;
    uint64_t first = (1ULL + table.pointers) * WORD;
    bool has_bounds = closure_field(reader, handler, first) == 0 &&
                      closure_field(reader, handler, first + WORD) == LAST_MANAGER_TABLE;
    return has_bounds ? (int)closure_field(reader, handler, first + 2ULL * WORD) : -1;
}

// Such a thread's `block_info` is when it is due, in nanoseconds: see getDelayTarget in
// rts/posix/Select.c. A time long past is by some other clock.
bool thread_is_overdue(const ClosureReader *reader, const HaskellThread *thread, uint64_t now) {
    if (thread->state != THREAD_DELAY || reader->layout->is_threaded)
        return false;
    uint64_t due = closure_field(reader, thread->tso, TSO_BLOCK_INFO + reader->layout->tso_shift);
    return due < now && now - due < MIN(LONGEST_OVERDUE, due);
}

uint64_t thread_waiting_code(const ClosureReader *reader, const HaskellThread *thread) {
    if (thread->state == THREAD_MVAR && thread->is_masked) {
        uint64_t handler = canceller_of(reader, thread);
        return handler ? closure_code(reader->memory, handler) : 0;
    }
    uint64_t end = thread->state == THREAD_STM || thread->state == THREAD_RUNNABLE
                       ? end_of_frame(reader, thread, TYPE_ATOMICALLY_FRAME, 1)
                       : 0;
    return end ? function_code(reader, memory_field(reader->memory, end - 2ULL * WORD, WORD)) : 0;
}
