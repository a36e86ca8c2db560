// A thread's stack is a list of chunks, each a run of frames from the chunk's saved stack pointer
// to its end. For a running thread that pointer is out of date, and the true one may point to a
// frame that is half written. So its stack is taken to start at the next frame from which frames
// run exactly to the chunk's end. The words above that, and its registers, are followed if they
// look like pointers to closures.
#include "heap/mark/thread_roots.h"

#include "rts/info_table.h"
#include "rts/live/thread_stack.h"

#include <xxhash.h>

#define MAX_UNSURE_WORDS 1024
#define WORDS_BELOW_SP 8 // code writes a new frame there before it moves the stack pointer
#define MAX_PROCEDURE_BYTES (64 * KIB)

static bool open_closure(HeapWalk *walk, uint64_t pointer, uint32_t type, Closure *closure,
                         ClosureShape *shape) {
    *closure = walk_peek(walk, pointer);
    return closure->kind && closure->words && closure->kind->info.type == type &&
           closure_shape(walk->layout, &closure->kind->info, closure->address, closure->words,
                         closure->available, shape);
}

static bool frames_reach_end(HeapWalk *walk, const uint64_t *words, uint64_t count) {
    StackFrame frame = {0};
    for (; count > 0; words += frame.words, count -= frame.words) {
        if (--walk->words_left < 0 || !walk_read_frame(walk, words, count, &frame))
            return false;
    }
    return frame.type == TYPE_STOP_FRAME || frame.type == TYPE_UNDERFLOW_FRAME;
}

static void correct_stack_pointer(HeapWalk *walk, ThreadRoot *root, const Closure *chunk) {
    uint64_t *fields = chunk->words + walk->extra;
    StackChunk bounds =
        stack_chunk(0, walk->layout->header_extra, fields[CHUNK_SIZE_IN_WORDS / WORD], 0);
    uint64_t first = bounds.first / WORD;
    uint64_t end = bounds.end / WORD;
    uint64_t sp = (root->running->sp - chunk->address) / WORD;
    if (sp < first || sp >= end)
        return;
    uint64_t sure = sp + 1;
    while (sure < end && sure < sp + MAX_UNSURE_WORDS &&
           !frames_reach_end(walk, chunk->words + sure, end - sure))
        sure++;
    uint64_t lowest = MAX(first + WORDS_BELOW_SP, sp) - WORDS_BELOW_SP;
    root->unsure = chunk->words + lowest;
    root->unsure_count = sure - lowest;
    fields[CHUNK_SP / WORD] = chunk->address + sure * WORD;
}

// A thunk lets go of its fields when its evaluation starts, but is only overwritten to say so when
// its thread next pauses (threadPaused, in rts/ThreadPaused.c). We do the same in the copy.
static void make_black_hole(HeapWalk *walk, uint64_t pointer, uint64_t tso) {
    Closure thunk = walk_peek(walk, pointer);
    if (!thunk.kind || !thunk.words || thunk.address != untag(pointer) ||
        !type_is_thunk(thunk.kind->info.type) || thunk.available < thunk.kind->info.words)
        return;
    // A capability starts with the code of a black hole.
    thunk.words[0] = memory_field(&walk->memory, walk->copy->runtime->capabilities[0], WORD);
    thunk.words[closure_position(walk->layout, INDIRECTEE)] = tso;
}

static void note_site(ThreadRoot *root, uint64_t code) {
    if (root->sites[0] == code)
        return;
    memmove(root->sites + 1, root->sites, sizeof root->sites - sizeof root->sites[0]);
    root->sites[0] = code;
}

// Returns the next chunk, or 0.
static uint64_t survey_chunk(HeapWalk *walk, ThreadRoot *root, const uint64_t *words,
                             uint64_t count) {
    for (StackFrame frame; count > 0; words += frame.words, count -= frame.words) {
        if (--walk->words_left < 0 || !walk_read_frame(walk, words, count, &frame))
            return 0;
        if (frame.type == TYPE_UNDERFLOW_FRAME && frame.words > UNDERFLOW_NEXT_CHUNK / WORD)
            return words[UNDERFLOW_NEXT_CHUNK / WORD];
        if (frame.type == TYPE_UPDATE_FRAME &&
            frame.words > closure_position(walk->layout, INDIRECTEE))
            make_black_hole(walk, words[closure_position(walk->layout, INDIRECTEE)],
                            root->thread.tso);
        else if (frame.type == TYPE_RET_SMALL || frame.type == TYPE_RET_BIG)
            note_site(root, words[0]);
    }
    return 0;
}

static char *read_label(HeapWalk *walk, const Closure *tso) {
    uint64_t field = closure_thread_label(walk->layout);
    Closure label;
    ClosureShape shape;
    if (!field || !open_closure(walk, tso->words[field], TYPE_ARR_WORDS, &label, &shape))
        return NULL;
    const uint64_t *fields = label.words + walk->extra;
    return g_utf8_make_valid((const char *)fields + BYTE_ARRAY_PAYLOAD,
                             (gssize)MIN(fields[BYTE_ARRAY_LENGTH / WORD], MAX_LABEL_BYTES));
}

static void survey_thread(HeapWalk *walk, ThreadRoot *root) {
    Closure tso;
    Closure chunk;
    ClosureShape shape;
    if (!open_closure(walk, root->thread.tso, TYPE_TSO, &tso, &shape))
        return;
    root->label = read_label(walk, &tso);
    uint64_t next = tso.words[closure_position(walk->layout, TSO_STACK)];
    if (root->running && open_closure(walk, next, TYPE_STACK, &chunk, &shape))
        correct_stack_pointer(walk, root, &chunk);
    while (next && open_closure(walk, next, TYPE_STACK, &chunk, &shape))
        next = survey_chunk(walk, root, chunk.words + shape.frames.first, shape.frames.count);
}

static void thread_root_clear(void *root) {
    g_free(((ThreadRoot *)root)->label);
}

GArray *thread_roots_find(HeapWalk *walk) {
    GArray *roots = g_array_new(false, false, sizeof(ThreadRoot));
    g_array_set_clear_func(roots, thread_root_clear);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
    if (!threads_walk(walk->copy->runtime, &walk->memory, threads,
                      &(ThreadWalk){.other_heads = walk->copy->loose_words})) {
        walk_note_bad_pointer(walk);
        g_array_set_size(threads, MIN(threads->len, (guint)(walk->words_left / WORD)));
    }
    for (guint i = 0; i < threads->len; i++) {
        ThreadRoot root = {g_array_index(threads, HaskellThread, i)};
        if (!g_hash_table_add(walk->unfinished_threads, as_key(root.thread.tso)))
            continue;
        root.running = running_threads_lookup(&walk->copy->running, root.thread.tso);
        survey_thread(walk, &root);
        g_array_append_val(roots, root);
    }
    return roots;
}

// Threads with the same label that are in the same place are of one kind.
static uint32_t add_root(HeapWalk *walk, const ThreadRoot *root, bool is_deadlocked) {
    const char *label = root->label ? root->label : "";
    HeapKind *kind = heap_kinds_get(
        walk->kinds, is_deadlocked ? KIND_DEADLOCKED_THREAD : KIND_THREAD,
        XXH3_64bits(root->sites, sizeof root->sites), XXH3_64bits(label, strlen(label)));
    if (kind && !kind->sites) {
        kind->sites = g_memdup2(root->sites, sizeof root->sites);
        kind->name = *label ? g_strdup(label) : NULL;
    }
    return walk_add_node(walk, kind, 0);
}

static void note_waiting_code(HeapWalk *walk, const HaskellThread *thread) {
    uint64_t code = thread_waiting_code(&(ClosureReader){walk->layout, &walk->memory}, thread);
    for (WaitingCode *own = walk->totals->on_mvars;
         code && own < walk->totals->on_mvars + MAX_WAITING_CODES; own++) {
        if (own->code == code || !own->code) {
            *own = (WaitingCode){code, own->threads + 1};
            return;
        }
    }
}

void thread_root_follow(HeapWalk *walk, const ThreadRoot *root, bool is_deadlocked) {
    *(is_deadlocked ? &walk->totals->deadlocked_threads
                    : &walk->totals->threads[root->thread.state]) += 1;
    if (!is_deadlocked && root->thread.state == THREAD_MVAR)
        note_waiting_code(walk, &root->thread);
    uint32_t node = add_root(walk, root, is_deadlocked);
    walk->opened_thread = root->thread.tso;
    walk_follow(walk, root->thread.tso, node);
}

static bool note_srt(HeapWalk *walk, uint64_t code, uint32_t *type) {
    ClosureInfo info;
    if (!closure_info_read(&walk->memory, walk->layout, code, &info))
        return false;
    if (info.srt && heap_copy_static(walk->copy, info.srt, WORD))
        walk_note_static(walk, info.srt);
    *type = info.type;
    closure_info_clear(&info);
    return true;
}

// Running code may yet use any CAF of its procedure, whose info tables lie among its code, back to
// the one at its entry. Returns that entry, or 0.
static uint64_t note_running_code(HeapWalk *walk, uint64_t pc) {
    const Mapping *mapping = code_map_find(walk->kinds->map, pc);
    for (uint64_t code = pc - pc % SMALLEST_CODE_ALIGNMENT;
         mapping && code > mapping->start && pc - code < MAX_PROCEDURE_BYTES;
         code -= SMALLEST_CODE_ALIGNMENT) {
        uint32_t type;
        if (note_srt(walk, code, &type) && type >= TYPE_FUN && type <= TYPE_THUNK_SELECTOR)
            return code;
    }
    return 0;
}

static void guess(HeapWalk *walk, uint64_t word, uint32_t parent) {
    uint32_t type;
    if (code_map_find(walk->kinds->map, word))
        note_srt(walk, word, &type);
    else if (word - walk->copy->base < walk->copy->size ||
             heap_copy_static(walk->copy, untag(word), WORD))
        walk_follow(walk, word, parent);
}

void thread_root_follow_guesses(HeapWalk *walk, const ThreadRoot *root) {
    uint64_t entry = note_running_code(walk, root->running->pc);
    uint32_t node = add_root(walk, root, false);
    if (entry && node)
        node = walk_add_node(walk, heap_kinds_get(walk->kinds, KIND_RUNNING_CODE, entry, 0), node);
    for (size_t i = root->unsure_count; i-- > 0;)
        guess(walk, root->unsure[i], node);
    for (guint i = 0; i < root->running->words->len; i++)
        guess(walk, g_array_index(root->running->words, uint64_t, i), node);
}
