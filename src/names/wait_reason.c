#include "names/wait_reason.h"

#include "profile/wait_frames.h"
#include "rts/files/procedures.h"
#include "rts/info_table.h"

#define FRAMES_EXAMINED 4
#define REMEMBERED_TRANSACTIONS 64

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
    for (size_t i = sample->depth, examined = 0; i > 0 && examined < FRAMES_EXAMINED; i--) {
        const Frame *frame = location_innermost(sample->stack[i - 1]);
        if (frame->is_inferred)
            continue;
        examined++;
        if (is_in_event_module(frame) && state_named_by(frame->name) != THREAD_MVAR)
            return state_named_by(frame->name);
    }
    Site *handler = image_cache_find(symbolizer_images(symbolizer), map, waiting_code, SITE_STG);
    if (!handler)
        return THREAD_MVAR;
    // Without names, such a wait may be any of the three.
    const Frame *frame = location_innermost(symbolizer_location(symbolizer, handler));
    if (!is_in_event_module(frame))
        return frame->quality < NAME_MODULE ? THREAD_UNKNOWN : THREAD_MVAR;
    return state_named_by(or_empty(
        namer_symbol_above(symbolizer_namer(symbolizer, handler->image), handler->address)));
}

typedef struct {
    Memory file;
    const Procedure *procedure;
    bool has_loaded_constant; // since the last jump
    uint64_t target;          // of a jump that leaves the procedure
    bool has_other_target;
} Exits;

// A way out that only evaluates a constant is left out: it is the error of a partial function.
static void note_exit(void *context, uint64_t address, const Outline *outline) {
    Exits *exits = context;
    uint64_t target = outline->address_count > 0 ? outline->addresses[0] : 0;
    if (!outline->is_jump) {
        uint64_t code = target ? memory_field(&exits->file, target, WORD) : 0;
        exits->has_loaded_constant |= info_type(&exits->file, code) == TYPE_THUNK_STATIC;
        return;
    }
    bool evaluates_constant = exits->has_loaded_constant;
    exits->has_loaded_constant = false;
    if (!target || (target >= exits->procedure->start && target < exits->procedure->end) ||
        (evaluates_constant && info_type(&exits->file, target) != TYPE_FUN_STATIC))
        return;
    exits->has_other_target |= exits->target && exits->target != target;
    exits->target = target;
}

// For `atomically (transfer a b)` GHC makes a closure that evaluates the arguments and jumps to
// `transfer`, which is the better name. A transaction that does anything itself also jumps to the
// runtime, to read a TVar or to retry.
static uint64_t forwarded_to(const CodeIndex *index, uint64_t code) {
    g_auto(ProcedureTable) table = procedure_table_read(index, (Extent){code, code + 1});
    uint32_t found = procedure_entered_at(&table, code);
    if (found == NO_PROCEDURE || type_is_top_level(procedure_at(&table, found)->type))
        return code;
    Exits exits = {binary_memory(index->binary), procedure_at(&table, found)};
    procedure_visit(index, exits.procedure, note_exit, &exits);
    bool forwards =
        !exits.has_other_target && info_type(&exits.file, exits.target) == TYPE_FUN_STATIC;
    return forwards ? exits.target : code;
}

// A wall profile asks about the same few many times a second.
static uint64_t transaction_code(const Image *image, uint64_t code) {
    static struct {
        uint64_t file;
        uint64_t code;
        uint64_t result;
    } answers[REMEMBERED_TRANSACTIONS];
    size_t slot = code / WORD % REMEMBERED_TRANSACTIONS;
    if (answers[slot].file != image->file->serial || answers[slot].code != code) {
        answers[slot].file = image->file->serial;
        answers[slot].code = code;
        answers[slot].result = forwarded_to(image->index, code);
    }
    return answers[slot].result;
}

const Location *wait_reason_transaction(Symbolizer *symbolizer, const CodeMap *map,
                                        ThreadState state, uint64_t waiting_code) {
    uint64_t linked;
    Image *image =
        state == THREAD_STM || state == THREAD_RUNNABLE
            ? image_cache_resolve(symbolizer_images(symbolizer), map, waiting_code, &linked)
            : NULL;
    return image && image->index
               ? symbolizer_code_location(symbolizer, image, transaction_code(image, linked))
               : NULL;
}

const char *wait_reason_frame(ThreadState state) {
    static const char *const names[THREAD_STATE_COUNT] = {
        [THREAD_RUNNING] = FRAME_OFF_CPU,
        [THREAD_RUNNABLE] = FRAME_RUNNABLE,
        [THREAD_MVAR] = FRAME_WAITING_MVAR,
        [THREAD_STM] = FRAME_WAITING_STM,
        [THREAD_BLACK_HOLE] = "[waiting: black hole]",
        [THREAD_IO] = FRAME_WAITING_IO,
        [THREAD_DELAY] = FRAME_WAITING_DELAY,
        [THREAD_FOREIGN] = FRAME_WAITING_FOREIGN,
        [THREAD_THROW_TO] = "[waiting: throwTo]",
        [THREAD_UNKNOWN] = FRAME_WAITING_UNKNOWN,
    };
    return names[state];
}
