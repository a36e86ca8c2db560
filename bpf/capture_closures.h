// Copies the closures that may be the thread's continuations, for capture.h. User space chooses
// among them: see unwind/callers.h.
//
// It starts from the registers and the top of the stack, and goes breadth first through functions,
// thunks and partial applications. It never goes through a constructor or an indirection, since
// those hold what has been returned.
#pragma once

#include "capture_regions.h"

enum { FIRST_READ_BYTES = 64 };

// 0 if there is none.
CAPTURE_INLINE __u64 find_hint(HintKind kind, __u64 code) {
    __u64 key = hint_key(kind, code);
    __u64 slot = hint_slot(key);
    KEEP_CHECKED(slot);
    const volatile CodeHint *entry = &capture_hints[slot % CODE_HINT_COUNT];
    __u64 hint = entry->hint;
    return (entry->check ^ hint) == key ? hint : 0;
}

// A read that fails takes a page fault, so a snapshot may have only so many.
CAPTURE_INLINE int read_or_count(CaptureState *state, __u64 address, void *out, __u32 size) {
    int is_read = capture_read(state, address, out, size);
    state->faults += !is_read;
    return is_read;
}

// Returns whether it points into the heap.
static __attribute__((noinline)) int queue_closure(CaptureState *state, __u64 pointer) {
    ClosureSearch *search = &state->closures;
    pointer = untag(pointer);
    if (!may_share_heap(pointer, search->sp))
        return 0;
    __u64 slot = pointer / WORD % SEEN_CLOSURES;
    __u64 mark = pointer | search->serial << USER_ADDRESS_BITS;
    __u64 length = search->length;
    KEEP_CHECKED(slot);
    KEEP_CHECKED(length);
    if (length >= MAX_COPIED_CLOSURES || search->seen[slot % SEEN_CLOSURES] == mark)
        return 1;
    search->seen[slot % SEEN_CLOSURES] = mark;
    search->queue[length % QUEUE_SLOTS] = pointer;
    search->length++;
    return 1;
}

static long queue_register(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 place = index + STG_R1;
    KEEP_CHECKED(place);
    if (place < REGISTER_COUNT && state->closures.running >> place & 1)
        queue_closure(state, state->snapshot.registers[place]);
    return LOOP_GO_ON;
}

// Past a frame that has no hint, every word is taken, until one is the code of a frame that has.
static long queue_stack_word(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    ClosureSearch *search = &state->closures;
    __u64 word = state->words[index % CONTINUATION_SEARCH_WORDS];
    if (index >= search->frame_end && may_be_pointer(word & ~(__u64)SMALLEST_CODE_ALIGNMENT) &&
        !may_share_heap(untag(word), search->sp)) {
        __u64 hint = find_hint(HINT_OF_FRAME, word);
        search->wanted = (hint ? hint >> FIRST_WORD_BIT : ~0ULL) << index;
        search->frame_end = index + (__u32)hint / 2;
    } else if ((search->wanted | search->running >> FIRST_WORD_BIT) >> index & 1) {
        queue_closure(state, word);
    }
    return LOOP_GO_ON;
}

// For code that user space has not read yet: all the pointers. 0 if it is no closure.
static __attribute__((noinline)) __u64 hint_from_table(CaptureState *state, __u64 code,
                                                       __u64 address) {
    InfoTable table;
    if (!may_be_pointer(code) || !read_or_count(state, code - sizeof table, &table, sizeof table) ||
        table.type - 1 >= CLOSURE_TYPE_COUNT - 1)
        return 0;
    __u64 extra = state->snapshot.header_extra;
    __u64 first = extra / WORD + (type_is_function(table.type) ? 1 : 2);
    __u64 count = table.type == TYPE_PAP
                      ? 1ULL + peek_half(state, address + extra + PAP_ARGUMENT_COUNT)
                  : type_has_own_code(table.type) ? table.pointers
                                                  : 0;
    __u64 end = first + count < MAX_CLOSURE_WORDS ? first + count : MAX_CLOSURE_WORDS;
    return HINT_KNOWN | ((1ULL << end) - (1ULL << first)) | (count ? end : 0) << MAX_CLOSURE_WORDS;
}

CAPTURE_INLINE ClosureCopy *closure_place(CaptureState *state) {
    __u64 at = state->used + sizeof(SnapshotRegion) + state->closures.bytes;
    KEEP_CHECKED(at);
    return at > CAPTURE_DATA_LIMIT(capture_max_stack(state))
               ? 0
               : (ClosureCopy *)(capture_data(state) + at);
}

static long queue_field(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    ClosureCopy *copy = closure_place(state);
    __u64 word = index + 1;
    KEEP_CHECKED(word);
    if (copy && word < MAX_CLOSURE_WORDS &&
        !(state->closures.wanted >> word & 1 && queue_closure(state, copy->words[word])))
        copy->words[word] = 0;
    return LOOP_GO_ON;
}

// The page after a closure may never have been touched, so the first read stays within its own.
static long copy_closure(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    ClosureSearch *search = &state->closures;
    ClosureCopy *copy = closure_place(state);
    if (index >= search->length || !copy || state->faults > MAX_FAULTS)
        return LOOP_STOP;
    __u64 address = search->queue[index % QUEUE_SLOTS];
    __u64 read = CAPTURE_PAGE_BYTES - address % CAPTURE_PAGE_BYTES;
    KEEP_CHECKED(read);
    read = read < FIRST_READ_BYTES ? read : FIRST_READ_BYTES;
    if (!read_or_count(state, address, copy->words, (__u32)read))
        return LOOP_GO_ON;
    __u64 hint = find_hint(HINT_OF_CLOSURE, copy->words[0]);
    hint = hint ? hint : hint_from_table(state, copy->words[0], address);
    __u64 size = WORD * (hint >> MAX_CLOSURE_WORDS ? hint >> MAX_CLOSURE_WORDS : 1);
    KEEP_CHECKED(size);
    if (!hint || size > WORD * (__u64)MAX_CLOSURE_WORDS ||
        (size > read && !read_or_count(state, address, copy->words, (__u32)size)))
        return LOOP_GO_ON;
    copy->address = address;
    copy->word_count = size / WORD;
    search->wanted = hint;
    if (size > WORD)
        capture_loop(size / WORD - 1, queue_field, loop);
    search->bytes += sizeof *copy + size;
    return LOOP_GO_ON;
}

// One step from what is in R1 towards the function that it stands for.
static long follow_applied(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    ClosureSearch *search = &state->closures;
    __u64 closure = untag(search->wanted);
    __u64 code = may_be_pointer(closure) ? peek(state, closure) : 0;
    __u32 type = may_be_pointer(code) ? type_of_code(state, code) : 0;
    if (type_has_own_code(type))
        search->applied.codes[index % MAX_APPLIED_STEPS] = code;
    if (type != TYPE_PAP && !type_is_indirection(type) && !type_is_thunk(type))
        return LOOP_STOP;
    // A thunk's first field lies where a partial application's function does.
    search->wanted = peek(state, closure + state->snapshot.header_extra +
                                     (type_is_indirection(type) ? INDIRECTEE : PAP_FUNCTION));
    return LOOP_GO_ON;
}

CAPTURE_INLINE void capture_applied(CaptureState *state) {
    ClosureSearch *search = &state->closures;
    CaptureLoop loop = {state};
    search->applied = (Applied){0};
    search->wanted = state->snapshot.registers[STG_R1];
    capture_loop(MAX_APPLIED_STEPS, follow_applied, &loop);
    CAPTURE_PUT(state, Applied, search->applied);
}

// Comes after the stacks, which tell where the innermost thread's frames start.
CAPTURE_INLINE void capture_closures(CaptureState *state) {
    ClosureSearch *search = &state->closures;
    if (!search->sp)
        return;
    search->running = 0;
    if (state->in_haskell) {
        __u64 hint = find_hint(HINT_OF_RUNNING, state->snapshot.registers[REGISTER_PC]);
        search->running = hint ? hint : ~0ULL;
    }
    if (search->running & HINT_APPLIES)
        capture_applied(state);
    __u64 size = search->end - search->sp;
    KEEP_CHECKED(size);
    size = size < CONTINUATION_SEARCH_WORDS * WORD ? size : CONTINUATION_SEARCH_WORDS * WORD;
    if (!capture_infers_callers(state) || state->stack_budget <= SMALLEST_STACK_BUDGET ||
        !capture_read(state, search->sp, state->words, (__u32)size))
        return;
    CaptureLoop loop = {state};
    search->serial++;
    search->length = search->bytes = search->frame_end = search->wanted = 0;
    if (search->running >> STG_R1)
        capture_loop(REGISTER_COUNT - STG_R1, queue_register, &loop);
    capture_loop(size / WORD, queue_stack_word, &loop);
    capture_loop(MAX_COPIED_CLOSURES, copy_closure, &loop);
    void *place = region_place(state);
    if (place && search->bytes)
        region_keep(state, place, REGION_ClosureCopy, search->bytes);
}
