#include "events/wait_reason.h"

#include "rts/info_table.h"

#define FRAMES_EXAMINED 4
#define LONGEST_FORWARDING 10

static bool is_in_event_module(const Frame *frame) {
    return frame->quality >= NAME_MODULE && g_str_has_prefix(or_empty(frame->module), "GHC.") &&
           g_str_has_suffix(frame->module, ".Event.Thread");
}

static ThreadState state_named_by(const char *name) {
    if (strstr(name, "threadDelay"))
        return THREAD_DELAY;
    return strstr(name, "threadWait") ? THREAD_IO : THREAD_MVAR;
}

// threadDelay and threadWait end with their takeMVar, so they leave no frame but the handler that
// cancels the wait. That has no symbol, and lies just below the function that it belongs to.
ThreadState wait_reason_refine(Symbolizer *symbolizer, const CodeMap *map, ThreadState state,
                               uint64_t waiting_code, const Sample *sample) {
    if (state != THREAD_MVAR)
        return state;
    for (size_t i = sample->depth; i > 0 && i + FRAMES_EXAMINED > sample->depth; i--) {
        const Frame *frame = location_innermost(sample->stack[i - 1]);
        if (is_in_event_module(frame) && state_named_by(frame->name) != THREAD_MVAR)
            return state_named_by(frame->name);
    }
    Site *handler = image_cache_find(symbolizer_images(symbolizer), map, waiting_code, SITE_STG);
    if (!handler ||
        !is_in_event_module(location_innermost(symbolizer_location(symbolizer, handler))))
        return THREAD_MVAR;
    return state_named_by(or_empty(
        namer_symbol_above(symbolizer_namer(symbolizer, handler->image), handler->address)));
}

// For `atomically (transfer a b)` GHC makes a closure that only loads the arguments and jumps to
// `transfer`, which is the better name.
static uint64_t forwarded_to(const Binary *binary, uint64_t code) {
    Memory file = binary_memory(binary);
    Instruction instruction = {.address = code};
    for (int i = 0; i < LONGEST_FORWARDING; i++) {
        uint64_t at = instruction_end(&instruction);
        if (!binary_machine(binary)->decode(binary_from(binary, at), at, &instruction))
            break;
        uint32_t type = instruction.target ? info_type(&file, instruction.target) : 0;
        if (instruction.kind == INSTRUCTION_JUMP && type >= TYPE_FUNCTION && type < TYPE_THUNK)
            return instruction.target;
        if (instruction_branches(&instruction))
            break;
    }
    return code;
}

const Location *wait_reason_transaction(Symbolizer *symbolizer, const CodeMap *map,
                                        ThreadState state, uint64_t waiting_code) {
    uint64_t linked;
    Image *image =
        state == THREAD_STM || state == THREAD_RUNNABLE
            ? image_cache_resolve(symbolizer_images(symbolizer), map, waiting_code, &linked)
            : NULL;
    return image && image->index
               ? symbolizer_code_location(symbolizer, image,
                                          forwarded_to(image->index->binary, linked))
               : NULL;
}

const char *wait_reason_frame(ThreadState state) {
    static const char *const names[THREAD_STATE_COUNT] = {
        [THREAD_RUNNING] = "[off CPU]",
        [THREAD_RUNNABLE] = "[runnable]",
        [THREAD_MVAR] = "[waiting: MVar]",
        [THREAD_STM] = "[waiting: STM]",
        [THREAD_BLACK_HOLE] = "[waiting: black hole]",
        [THREAD_IO] = "[waiting: I/O]",
        [THREAD_DELAY] = "[waiting: delay]",
        [THREAD_FOREIGN] = "[waiting: foreign call]",
        [THREAD_THROW_TO] = "[waiting: throwTo]",
        [THREAD_UNKNOWN] = "[waiting: unknown]",
    };
    return names[state];
}
