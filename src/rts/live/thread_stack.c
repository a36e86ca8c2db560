// Two kinds of frame hold a closure that says what a wait is for (GHC's
// rts/include/rts/storage/Closures.h). A catch frame ends with its handler. An atomically frame
// has the transaction, which is run again each time that the thread wakes, and then its result.
#include "rts/live/thread_stack.h"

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

uint64_t thread_waiting_code(const ClosureReader *reader, const HaskellThread *thread) {
    if (thread->state == THREAD_MVAR && thread->is_masked) {
        // The wait has one frame, and a profiled build may add some that restore the cost centre.
        uint64_t end =
            end_of_frame(reader, thread, TYPE_CATCH_FRAME, reader->layout->header_extra ? 4 : 2);
        return end ? closure_code(reader->memory, memory_field(reader->memory, end - WORD, WORD))
                   : 0;
    }
    uint64_t end = thread->state == THREAD_STM || thread->state == THREAD_RUNNABLE
                       ? end_of_frame(reader, thread, TYPE_ATOMICALLY_FRAME, 1)
                       : 0;
    return end ? function_code(reader, memory_field(reader->memory, end - 2ULL * WORD, WORD)) : 0;
}
