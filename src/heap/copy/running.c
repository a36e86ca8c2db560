// A capability names the Haskell thread that it runs, but not the OS thread. That is the one whose
// registers point to the capability and into the thread's stack chunk. The capability alone would
// mislead, since a thread keeps that register through a safe foreign call.
#include "heap/copy/running.h"

#include "rts/live/gc_roots.h"

#define SEARCHED_C_STACK_WORDS 8192
#define NEARBY_WORDS 512
#define PIECE_WORDS 64

typedef struct {
    uint64_t capability;
    uint64_t tso;
    StackChunk chunk;
} Candidate;

static bool may_be_sp(const Candidate *candidate, uint64_t word) {
    return word >= candidate->chunk.first && word < candidate->chunk.end && word % WORD == 0;
}

static const Registers *find_registers(const Pause *pause, const Candidate *candidate) {
    for (guint i = 0; i < pause->threads->len; i++) {
        const Registers *registers =
            &g_array_index(pause->threads, PausedThread, i).registers.general;
        if (registers->values[STG_BASE] == candidate->capability + CAPABILITY_REGISTERS &&
            registers->values[STG_SP_LIMIT] == chunk_sp_limit(&candidate->chunk) &&
            may_be_sp(candidate, registers->values[STG_SP]))
            return registers;
    }
    return NULL;
}

// The heap pointer is left out: it points to the last word of a closure, or to one not yet made.
static void take_registers(RunningThread *thread, const Registers *registers) {
    thread->pc = registers->values[REGISTER_PC];
    for (int i = 0; i < REGISTER_COUNT; i++) {
        uint64_t word = registers->values[i];
        if (i != STG_HP && i != REGISTER_PC)
            g_array_append_val(thread->words, word);
    }
}

// C code that Haskell code calls directly saves any register that it needs on the C stack. The
// Haskell code's other registers, and the values that it spilled, lie near its stack pointer there.
static bool search_c_stack(RunningThread *thread, const Candidate *candidate, const Memory *memory,
                           const Registers *registers) {
    bool is_found = may_be_sp(candidate, registers->values[STG_SP]);
    uint64_t sp = registers->values[STG_SP];
    size_t end = is_found ? NEARBY_WORDS : SEARCHED_C_STACK_WORDS;
    uint64_t piece[PIECE_WORDS];
    for (size_t i = 0; i < end; i++) {
        uint64_t *word = &piece[i % G_N_ELEMENTS(piece)];
        if (word == piece &&
            !memory_read(memory, registers->values[REGISTER_SP] + i * WORD, piece, sizeof piece))
            break;
        if (!is_found && may_be_sp(candidate, *word)) {
            is_found = true;
            sp = *word;
            end = i + NEARBY_WORDS;
            g_array_set_size(thread->words, 0);
            g_array_append_vals(thread->words, piece, (guint)(word - piece));
        }
        g_array_append_val(thread->words, *word);
    }
    if (!is_found) {
        g_array_set_size(thread->words, 0);
        return false;
    }
    thread->sp = sp;
    take_registers(thread, registers);
    return true;
}

static void running_thread_clear(void *thread) {
    g_array_unref(((RunningThread *)thread)->words);
}

// Returns whether its registers were as Haskell code keeps them.
static bool add_thread(RunningThreads *running, const Pause *pause, const Candidate *candidate,
                       bool insists) {
    RunningThread thread = {candidate->tso, candidate->chunk.sp,
                            .words = g_array_new(false, false, WORD)};
    const Registers *registers = find_registers(pause, candidate);
    if (registers) {
        thread.sp = registers->values[STG_SP];
        take_registers(&thread, registers);
    }
    bool is_found = registers;
    for (guint i = 0; !is_found && insists && i < pause->threads->len; i++)
        is_found =
            search_c_stack(&thread, candidate, &pause->memory,
                           &g_array_index(pause->threads, PausedThread, i).registers.general);
    running->has_lost_thread |= !is_found;
    g_array_append_val(running->threads, thread);
    return registers;
}

// No collection can start while any capability runs Haskell code.
bool running_threads_find(const Runtime *runtime, const Pause *pause, bool insists,
                          RunningThreads *out) {
    *out = (RunningThreads){g_array_new(false, false, sizeof(RunningThread))};
    g_array_set_clear_func(out->threads, running_thread_clear);
    bool runs_haskell = false;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t capability = runtime->capabilities[i];
        uint64_t tso = memory_field(&pause->memory, capability + CAPABILITY_CURRENT_TSO, WORD);
        if (!tso)
            continue;
        Candidate candidate = {
            capability, tso,
            thread_top_chunk(&(ClosureReader){&runtime->file.layout, &pause->memory}, tso)};
        bool is_in_haskell = add_thread(out, pause, &candidate, insists);
        if (!is_in_haskell && !insists)
            return false;
        runs_haskell |= is_in_haskell;
    }
    return runs_haskell || !gc_is_collecting_any(runtime, &pause->memory);
}

void running_threads_clear(RunningThreads *running) {
    g_clear_pointer(&running->threads, g_array_unref);
    running->has_lost_thread = false;
}

const RunningThread *running_threads_lookup(const RunningThreads *running, uint64_t tso) {
    for (guint i = 0; running->threads && i < running->threads->len; i++) {
        if (g_array_index(running->threads, RunningThread, i).tso == tso)
            return &g_array_index(running->threads, RunningThread, i);
    }
    return NULL;
}
