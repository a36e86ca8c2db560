// Two kinds of frame hold a closure that says what a wait is for (GHC's
// rts/include/rts/storage/Closures.h). A catch frame ends with its handler. An atomically frame
// has the transaction, which is run again each time that the thread wakes, and then its result.
#include "rts/live/thread_stack.h"

#define MAX_HOPS 4

enum { PARTIAL_APPLICATION_TYPE = 25, INDIRECTION_TYPE = 27, STATIC_INDIRECTION_TYPE = 28 };
enum { INDIRECTEE = 8, APPLIED_FUNCTION = 16 };

StackBounds thread_stack_bounds(const ObjectReader *reader, const HaskellThread *thread) {
    uint64_t chunk = object_field(reader, thread->tso, TSO_STACK);
    uint64_t first = chunk + reader->runtime->file.layout.header_extra + CHUNK_FRAMES;
    uint64_t words = (uint32_t)object_field(reader, chunk, CHUNK_SIZE_IN_WORDS);
    StackBounds bounds = {first, object_field(reader, chunk, CHUNK_SP), first + words * WORD};
    return bounds.first <= bounds.sp && bounds.sp <= bounds.end ? bounds : (StackBounds){0};
}

// Passes through evaluated thunks and partial applications.
static uint64_t function_code(const ObjectReader *reader, uint64_t closure) {
    for (int hop = 0; hop < MAX_HOPS; hop++) {
        uint32_t type = object_type(reader, closure);
        if (type >= TYPE_FUNCTION && type < TYPE_SELECTOR_THUNK)
            return object_code(reader, closure);
        if (type != PARTIAL_APPLICATION_TYPE && type != INDIRECTION_TYPE &&
            type != STATIC_INDIRECTION_TYPE && type != TYPE_BLACKHOLE)
            break;
        closure = object_field(reader, closure,
                               type == PARTIAL_APPLICATION_TYPE ? APPLIED_FUNCTION : INDIRECTEE);
    }
    return 0;
}

// The address just past the first frame of that type among the top `count`, or 0.
static uint64_t end_of_frame(const ObjectReader *reader, const HaskellThread *thread, uint32_t type,
                             int count) {
    uint64_t sp = thread_stack_bounds(reader, thread).sp;
    for (int i = 0; sp && i < count; i++) {
        FrameShape shape = info_frame_shape(reader->memory, memory_field(reader->memory, sp, WORD));
        sp += (uint64_t)shape.words * WORD;
        if (shape.type == type)
            return sp;
    }
    return 0;
}

uint64_t thread_waiting_code(const ObjectReader *reader, const HaskellThread *thread) {
    if (thread->state == THREAD_MVAR && thread->is_masked) {
        // The wait has one frame, and a profiled build may add some that restore the cost centre.
        uint64_t end = end_of_frame(reader, thread, TYPE_CATCH_FRAME,
                                    reader->runtime->file.layout.header_extra ? 4 : 2);
        return end ? object_code(reader, memory_field(reader->memory, end - WORD, WORD)) : 0;
    }
    uint64_t end = thread->state == THREAD_STM || thread->state == THREAD_RUNNABLE
                       ? end_of_frame(reader, thread, TYPE_ATOMICALLY_FRAME, 1)
                       : 0;
    return end ? function_code(reader, memory_field(reader->memory, end - 2ULL * WORD, WORD)) : 0;
}
