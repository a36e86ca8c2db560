// Two kinds of frame hold a closure that says what a wait is for (GHC's
// rts/include/rts/storage/Closures.h). A catch frame ends with its handler. An atomically frame
// has the transaction, which is run again each time that the thread wakes, and then its result.
#include "rts/live/thread_stack.h"

#include "rts/closure_names.h"

#define MAX_HANDLER_POINTERS 16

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

// With threads, the handler has the key under which an I/O manager knows the wait, and that starts
// with the descriptor (FdKey, in GHC.Event.Manager). Without, the thread has it in a field.
int thread_awaited_descriptor(const ClosureReader *reader, const HaskellThread *thread) {
    if (thread->state == THREAD_IO)
        return (int)closure_field(reader, thread->tso, TSO_BLOCK_INFO + reader->layout->tso_shift);
    uint64_t handler =
        thread->state == THREAD_MVAR && thread->is_masked ? canceller_of(reader, thread) : 0;
    InfoTable table;
    if (!handler || !info_table_read(reader->memory, closure_code(reader->memory, handler), &table))
        return -1;
    for (uint64_t i = 1; i <= MIN(table.pointers, MAX_HANDLER_POINTERS); i++) {
        uint64_t key = closure_follow(reader, closure_field(reader, handler, i * WORD));
        g_autofree char *name = closure_type(reader->memory, key) == TYPE_CONSTR_0_2
                                    ? closure_constructor_name(reader->memory, reader->layout,
                                                               closure_code(reader->memory, key))
                                    : NULL;
        if (name && g_str_has_suffix(name, ".Event.Manager.FdKey"))
            return (int)closure_field(reader, key, WORD);
    }
    return -1;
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
