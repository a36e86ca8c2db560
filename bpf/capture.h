// Fills a snapshot from a thread's memory. Compiled twice: into the BPF program, and into user
// space for the ptrace sampler and for thread listings. The includer first defines
//
//   capture_read(state, address, out, size)  true on success; zeroes `out` on failure
//   capture_loop(count, step, loop)          calls step(i, loop) until it returns LOOP_STOP
//   capture_max_stack(state)                 the budget for Haskell stacks, in bytes
//
// An OS thread that has entered the runtime has a Task. The Task's InCall is its latest entry
// into Haskell, and holds the Haskell thread that is suspended in a safe call, if one is.
// Otherwise the Task's capability holds the thread that runs. A callback adds an InCall, so
// following them yields every Haskell thread on this OS thread's C stack, innermost first.
//
// Loops keep their variables in the state, where the verifier does not track them.
#pragma once

#include "capture_state.h"

#define CAPTURE_INLINE static inline __attribute__((always_inline, unused))

// Makes the compiler use the very value whose bounds the verifier saw checked.
#define KEEP_CHECKED(value) __asm__ volatile("" : "+r"(value))

CAPTURE_INLINE __u64 peek(CaptureState *state, __u64 address) {
    __u64 word = 0;
    capture_read(state, address, &word, sizeof word);
    return word;
}

CAPTURE_INLINE __u32 peek_half(CaptureState *state, __u64 address) {
    __u32 half = 0;
    capture_read(state, address, &half, sizeof half);
    return half;
}

CAPTURE_INLINE int may_be_pointer(__u64 word) {
    return word >= CAPTURE_PAGE_BYTES && word % WORD == 0 && word >> 47 == 0;
}

// Spares a read of what is surely code or static data: the heap is one range of at most 1 TiB.
CAPTURE_INLINE int may_share_heap(__u64 word, __u64 heap_object) {
    return may_be_pointer(word) && (word - heap_object + (1ULL << 40)) >> 41 == 0 &&
           (word >> 32 != 0 || heap_object >> 32 == 0);
}

// What lies past the end of a structure may be on a page that was never touched.
static __attribute__((noinline)) int hold(CaptureState *state, Held *held, __u64 address,
                                          __u32 size) {
    if (held->address == address)
        return 0;
    held->address = address;
    if (capture_read(state, address, held->words, size))
        return 0;
    __u64 in_page = -address % CAPTURE_PAGE_BYTES;
    KEEP_CHECKED(in_page);
    return in_page > 0 && in_page < size && in_page < sizeof held->words &&
           capture_read(state, address, held->words, (__u32)in_page);
}

// The word at `offset` in the structure at `address`, of which `size` bytes are of use.
CAPTURE_INLINE __u64 field(CaptureState *state, Held *held, __u64 address, __u32 size,
                           __u64 offset) {
    if (!may_be_pointer(address))
        return 0;
    hold(state, held, address, size);
    return held->words[offset / WORD % HELD_WORDS];
}

CAPTURE_INLINE __u64 capability_field(CaptureState *state, __u64 capability, __u64 offset) {
    return field(state, &state->held_capability, capability + CAPABILITY_CURRENT_TSO,
                 CAPABILITY_RUNNING_TASK + WORD - CAPABILITY_CURRENT_TSO,
                 offset - CAPABILITY_CURRENT_TSO);
}

CAPTURE_INLINE __u64 task_field(CaptureState *state, __u64 task, __u64 offset) {
    return field(state, &state->held_task, task, TASK_INCALL + WORD, offset);
}

CAPTURE_INLINE __u64 incall_field(CaptureState *state, __u64 incall, __u64 offset) {
    return field(state, &state->held_incall, incall, INCALL_PREVIOUS + WORD, offset);
}

CAPTURE_INLINE __u64 tso_field(CaptureState *state, __u64 tso, __u64 offset) {
    return field(state, &state->held_tso, tso,
                 PROFILING_HEADER_BYTES + TSO_SHIFT_FROM_9_10 + TSO_LABEL + WORD, offset);
}

CAPTURE_INLINE __u64 chunk_field(CaptureState *state, __u64 chunk, __u64 offset) {
    return field(state, &state->held_chunk, chunk, PROFILING_HEADER_BYTES + CHUNK_FRAMES, offset);
}

CAPTURE_INLINE __u8 *capture_data(CaptureState *state) {
    return (__u8 *)(&state->snapshot + 1);
}

// Where the bytes of `address` go, or NULL if the snapshot is full. Adjacent ones share a region.
CAPTURE_INLINE __u8 *place_for(CaptureState *state, __u64 address) {
    __u64 at = state->used + (address == state->region_end ? 0 : sizeof(SnapshotRegion));
    KEEP_CHECKED(at);
    return at > CAPTURE_DATA_LIMIT(capture_max_stack(state)) ? 0 : capture_data(state) + at;
}

// Keeps what has been put at place_for(address).
static __attribute__((noinline)) int keep_placed(CaptureState *state, __u64 address, __u64 size) {
    int continues = address == state->region_end;
    __u64 header = continues ? state->region_header : state->used;
    KEEP_CHECKED(header);
    if (header > CAPTURE_DATA_LIMIT(capture_max_stack(state)))
        return 0;
    SnapshotRegion *region = (SnapshotRegion *)(capture_data(state) + header);
    if (!continues)
        region->address = address;
    region->size = address + size - region->address;
    state->region_header = header;
    state->region_end = address + size;
    state->used += size + (continues ? 0 : sizeof *region);
    return 1;
}

// After a fault the rest is copied page by page, skipping those that are not in memory.
static long copy_stride(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 address = state->copy_from;
    __u8 *place = place_for(state, address);
    if (!place || address >= state->copy_to || state->faults > MAX_FAULTS)
        return LOOP_STOP;
    __u64 size = state->copy_stride - address % CAPTURE_PAGE_BYTES;
    if (size > state->copy_to - address)
        size = state->copy_to - address;
    KEEP_CHECKED(size);
    if (size > CAPTURE_STRIDE_BYTES)
        return LOOP_STOP;
    if (capture_read(state, address, place, (__u32)size)) {
        keep_placed(state, address, size);
    } else {
        state->faults++;
        size = state->copy_stride == CAPTURE_PAGE_BYTES ? size : 0;
        state->copy_stride = CAPTURE_PAGE_BYTES;
    }
    state->copy_from = address + size;
    return state->copy_from < state->copy_to ? LOOP_GO_ON : LOOP_STOP;
}

CAPTURE_INLINE void capture_range(CaptureState *state, __u64 from, __u64 to) {
    CaptureLoop loop = {state};
    state->copy_from = from & -(__u64)WORD;
    state->copy_to = (to + WORD - 1) & -(__u64)WORD;
    state->copy_stride = CAPTURE_STRIDE_BYTES;
    capture_loop(CAPTURE_MAX_STEPS, copy_stride, &loop);
}

// Reads a chunk's header into the state, if the chunk is plausible.
CAPTURE_INLINE int load_chunk(CaptureState *state, __u64 chunk, __u64 extra) {
    __u64 first = chunk + extra + CHUNK_FRAMES;
    __u64 end = first + WORD * (__u64)(__u32)chunk_field(state, chunk, extra + CHUNK_SIZE_IN_WORDS);
    __u64 sp = chunk_field(state, chunk, extra + CHUNK_SP);
    state->chunk = chunk;
    state->chunk_sp = sp;
    state->chunk_end = end;
    return sp >= first && sp <= end && end > first;
}

// Which of the two header sizes fits also tells whether the program is a profiled build.
CAPTURE_INLINE int load_top_chunk(CaptureState *state, __u64 tso) {
    __u64 extra = 0;
    if (!load_chunk(state, tso_field(state, tso, TSO_STACK), extra)) {
        extra = PROFILING_HEADER_BYTES;
        if (!load_chunk(state, tso_field(state, tso, extra + TSO_STACK), extra))
            return 0;
    }
    state->snapshot.header_extra = (__u16)extra;
    return 1;
}

CAPTURE_INLINE void capture_chunk_header(CaptureState *state) {
    __u8 *place = place_for(state, state->chunk);
    if (!place)
        return;
    for (int i = 0; i < (PROFILING_HEADER_BYTES + CHUNK_FRAMES) / WORD; i++)
        ((__u64 *)place)[i] = state->held_chunk.words[i];
    keep_placed(state, state->chunk, state->snapshot.header_extra + CHUNK_FRAMES);
}

// If the chunk's last frame is an underflow frame, its last word is the next chunk.
CAPTURE_INLINE __u64 last_word_of_chunk(CaptureState *state) {
    __u64 at = state->used - WORD;
    KEEP_CHECKED(at);
    if (state->region_end != state->chunk_end || at > CAPTURE_DATA_LIMIT(capture_max_stack(state)))
        return peek(state, state->chunk_end - WORD);
    return *(const __u64 *)(capture_data(state) + at);
}

static long copy_chunk(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 extra = state->snapshot.header_extra;
    __u64 from = state->chunk_sp;
    __u64 to = state->chunk_end;
    if (state->used >= state->budget_end || state->faults > MAX_FAULTS ||
        state->chunks++ > capture_max_stack(state) / SMALLEST_CHUNK_BYTES) {
        state->is_cut = 1;
        return LOOP_STOP;
    }
    if (to - from > state->budget_end - state->used) {
        to = from + (state->budget_end - state->used);
        state->is_cut = 1;
    }
    capture_chunk_header(state);
    capture_range(state, from, to);
    if (state->is_cut)
        return LOOP_STOP;
    __u64 next = last_word_of_chunk(state);
    return may_share_heap(next, state->chunk) && load_chunk(state, next, extra) ? LOOP_GO_ON
                                                                                : LOOP_STOP;
}

CAPTURE_INLINE void lower_sp_to(CaptureState *state, __u64 candidate) {
    if (candidate > state->chunk + CHUNK_SP_LIMIT + state->snapshot.header_extra &&
        candidate < state->chunk_sp)
        state->chunk_sp = candidate;
}

static long find_spilled_sp(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    lower_sp_to(state, peek(state, state->snapshot.registers[REGISTER_RSP] + index * WORD));
    return LOOP_GO_ON;
}

// C code may have put Sp anywhere. Take all of a usual chunk; in a huge one, start from the
// lowest pointer into it.
CAPTURE_INLINE void choose_running_sp(CaptureState *state) {
    __u64 sp = state->snapshot.registers[STG_SP];
    __u64 size = state->chunk_end - state->chunk;
    if (state->in_haskell) {
        state->chunk_sp = sp;
    } else if (state->registers_are_live) {
        state->chunk_sp = sp < state->chunk_sp ? sp : state->chunk_sp;
    } else if (size <= USUAL_CHUNK_BYTES && size <= capture_max_stack(state) / 4) {
        state->chunk_sp = state->chunk + state->snapshot.header_extra + CHUNK_FRAMES;
    } else {
        CaptureLoop loop = {state};
        lower_sp_to(state, sp);
        capture_loop(SPILL_SEARCH_WORDS, find_spilled_sp, &loop);
    }
}

// Before GHC 9.6 another field lies there, which is never a byte array.
CAPTURE_INLINE void capture_label(CaptureState *state, __u64 array, SnapshotThread *thread) {
    if (!may_share_heap(array, state->chunk) ||
        peek_half(state, peek(state, array) - WORD) != TYPE_BYTE_ARRAY)
        return;
    array += state->snapshot.header_extra;
    __u64 size = peek(state, array + BYTE_ARRAY_LENGTH);
    thread->label = array + BYTE_ARRAY_PAYLOAD;
    thread->label_size = (__u16)(size < MAX_LABEL_BYTES ? size : MAX_LABEL_BYTES);
    capture_range(state, thread->label, thread->label + thread->label_size);
}

// `capability` is the one that the thread belongs to. Where it lies in the TSO tells the layout.
CAPTURE_INLINE int capture_haskell_thread(CaptureState *state, __u64 tso, __u64 capability,
                                          __u8 is_running) {
    if (state->snapshot.thread_count >= MAX_NESTED_THREADS || !load_top_chunk(state, tso))
        return 0;
    // Masked, since Linux 6.1 forgets the bounds of a value that was spilled before its check.
    __u64 count = state->snapshot.thread_count;
    KEEP_CHECKED(count);
    SnapshotThread *thread = &state->snapshot.threads[count % MAX_NESTED_THREADS];
    state->snapshot.thread_count++;
    __u64 fields = state->snapshot.header_extra;
    if (tso_field(state, tso, fields + TSO_CAPABILITY + TSO_SHIFT_FROM_9_10) == capability)
        fields += TSO_SHIFT_FROM_9_10;
    *thread = (SnapshotThread){.id = (__u32)tso_field(state, tso, fields + TSO_ID),
                               .chunk = state->chunk,
                               .is_running = is_running};
    if (count == 0) {
        state->snapshot.capability = capability;
        state->snapshot.capability_number =
            (__u16)capability_field(state, capability, CAPABILITY_NUMBER);
    }
    capture_label(state, tso_field(state, tso, fields + TSO_LABEL), thread);
    if (is_running)
        choose_running_sp(state);
    CaptureLoop loop = {state};
    state->is_cut = 0;
    capture_loop(CAPTURE_MAX_STEPS, copy_chunk, &loop);
    thread->is_cut = state->is_cut;
    return 1;
}

CAPTURE_INLINE int load_incall_at(CaptureState *state, __u64 task, __u64 offset) {
    __u64 incall = task_field(state, task, offset);
    if (incall_field(state, incall, INCALL_TASK) != task)
        return 0;
    state->known.task = task;
    state->incall = incall;
    state->task_capability = task_field(state, task, offset - WORD);
    return 1;
}

// Accepts only this OS thread's own Task. Without threads, the runtime has just one.
CAPTURE_INLINE int load_task(CaptureState *state, __u64 task) {
    if (!may_be_pointer(task))
        return 0;
    if (task_field(state, task, TASK_OS_THREAD) != state->thread_pointer)
        return load_incall_at(state, task, TASK_INCALL_NON_THREADED);
    return load_incall_at(state, task, TASK_INCALL) ||
           load_incall_at(state, task, TASK_INCALL_BEFORE_9_2);
}

static long try_thread_local(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    return load_task(state, state->words[(TASK_SEARCH_WORDS - 1 - index) % TASK_SEARCH_WORDS]);
}

static long try_stacked_capability(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 capability = state->words[index % TASK_SEARCH_WORDS];
    return may_be_pointer(capability) && capability % CAPABILITY_ALIGNMENT == 0 &&
           load_task(state, capability_field(state, capability, CAPABILITY_RUNNING_TASK));
}

// The words below `top`, or those of them in its own page.
CAPTURE_INLINE void read_words_below(CaptureState *state, __u64 top) {
    if (capture_read(state, top - sizeof state->words, state->words, sizeof state->words))
        return;
    __u64 size = top % CAPTURE_PAGE_BYTES;
    KEEP_CHECKED(size);
    if (size <= sizeof state->words)
        capture_read(state, top - size, state->words, (__u32)size);
}

// With no help from the registers, as when attaching in the middle of a long foreign call. The
// threaded runtime keeps its Task in a thread-local variable; in the other, `main` has the
// capability in its frame.
CAPTURE_INLINE void search_for_task(CaptureState *state) {
    CaptureLoop loop = {state};
    read_words_below(state, state->thread_pointer);
    capture_loop(TASK_SEARCH_WORDS, try_thread_local, &loop);
    if (state->incall || state->snapshot.tid != state->snapshot.pid)
        return;
    read_words_below(state, state->main_stack_top);
    capture_loop(TASK_SEARCH_WORDS, try_stacked_capability, &loop);
}

static long capture_incall(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 incall = state->incall;
    __u64 capability = incall_field(state, incall, INCALL_SUSPENDED_CAPABILITY);
    __u64 tso = incall_field(state, incall, INCALL_SUSPENDED_TSO);
    __u8 is_running = !tso && index == 0;
    if (is_running) {
        capability = state->task_capability;
        if (capability_field(state, capability, CAPABILITY_RUNNING_TASK) == state->known.task) {
            tso = capability_field(state, capability, CAPABILITY_CURRENT_TSO);
            state->snapshot.capability = capability;
            state->snapshot.capability_number =
                (__u16)capability_field(state, capability, CAPABILITY_NUMBER);
        }
    }
    // A thread that merely shares the OS thread with a callback was not called by its caller.
    if (tso && (!capture_haskell_thread(state, tso, capability, is_running) ||
                incall_field(state, incall, INCALL_BOUND_TSO) != tso))
        return LOOP_STOP;
    state->incall = incall_field(state, incall, INCALL_PREVIOUS);
    return state->incall ? LOOP_GO_ON : LOOP_STOP;
}

CAPTURE_INLINE int stg_registers_are_live(CaptureState *state) {
    const __u64 *registers = state->snapshot.registers;
    if (!may_be_pointer(registers[STG_SP]) || !may_be_pointer(registers[STG_SP_LIMIT]) ||
        !may_be_pointer(registers[STG_BASE]))
        return 0;
    __u64 tso =
        capability_field(state, registers[STG_BASE] - CAPABILITY_REGISTERS, CAPABILITY_CURRENT_TSO);
    return tso && load_top_chunk(state, tso) &&
           registers[STG_SP_LIMIT] ==
               state->chunk + state->snapshot.header_extra + CHUNK_SP_LIMIT &&
           registers[STG_SP] > state->chunk && registers[STG_SP] <= state->chunk_end;
}

CAPTURE_INLINE int is_outermost_incall(CaptureState *state) {
    return state->incall && !incall_field(state, state->incall, INCALL_PREVIOUS);
}

// Haskell code never moves the C stack pointer from where StgRun left it.
static __attribute__((noinline)) int is_haskell_level(CaptureState *state, __u64 rsp) {
    __u64 returns_to = peek(state, rsp + STG_RUN_FRAME_BYTES);
    __u64 key = returns_to ^ state->snapshot.start_time;
    if (returns_to < CAPTURE_PAGE_BYTES || key == state->known_stg_return)
        return returns_to >= CAPTURE_PAGE_BYTES;
    __u64 callee = returns_to + (__u64)(__s64)(__s32)peek_half(state, returns_to - 4);
    if (peek(state, callee + STG_RUN_SIGNATURE_OFFSET) != STG_RUN_SIGNATURE)
        return 0;
    state->known_stg_return = key;
    return 1;
}

// StgRun's frame is large and mostly not in memory, and only a callback needs what lies beyond it.
CAPTURE_INLINE int capture_call_from_haskell(CaptureState *state) {
    __u64 rsp = state->snapshot.registers[REGISTER_RSP];
    __u64 level = state->known.haskell_rsp;
    if (level - rsp > MAX_C_STACK_BYTES || !is_outermost_incall(state) ||
        !is_haskell_level(state, level))
        return 0;
    capture_range(state, rsp - RED_ZONE_BYTES, level + WORD);
    capture_range(state, level + STG_RUN_FRAME_BYTES, level + STG_RUN_FRAME_BYTES + WORD);
    return 1;
}

// A thread's stack ends at its thread pointer, or for the main thread at the program's arguments.
CAPTURE_INLINE void capture_c_stack(CaptureState *state) {
    __u64 rsp = state->snapshot.registers[REGISTER_RSP];
    __u64 top = state->thread_pointer;
    if (top - rsp > state->main_stack_top - rsp)
        top = state->main_stack_top;
    if (top - rsp > MAX_C_STACK_BYTES) {
        top = rsp + (state->incall ? MAX_C_STACK_BYTES : MAX_C_STACK_BYTES / 4);
        state->snapshot.flags |= SNAPSHOT_C_STACK_CUT;
    }
    capture_range(state, rsp - RED_ZONE_BYTES, top + WORD);
}

// `used` is how many bytes of kernel frames the snapshot already has.
CAPTURE_INLINE void capture_begin(CaptureState *state, __u64 used) {
    state->used = used;
    state->budget_end = used + capture_max_stack(state);
    state->region_end = 1;
    state->faults = state->chunks = 0;
    state->held_capability.address = state->held_task.address = state->held_incall.address = 0;
    state->held_tso.address = state->held_chunk.address = 0;
    state->incall = 0;
    state->snapshot.capability = 0;
    state->snapshot.capability_number = NO_CAPABILITY_NUMBER;
    state->snapshot.header_extra = 0;
    state->snapshot.thread_count = 0;
}

CAPTURE_INLINE void find_task(CaptureState *state, __u64 live_capability) {
    state->in_haskell = state->registers_are_live &&
                        is_haskell_level(state, state->snapshot.registers[REGISTER_RSP]);
    if (state->registers_are_live)
        state->known.task = capability_field(state, live_capability, CAPABILITY_RUNNING_TASK);
    if (!load_task(state, state->known.task)) {
        state->known.task = 0;
        search_for_task(state);
    }
    if (state->in_haskell && is_outermost_incall(state))
        state->known.haskell_rsp = state->snapshot.registers[REGISTER_RSP];
}

// Needs the snapshot's ids and registers, and the state's inputs.
CAPTURE_INLINE void capture_os_thread(CaptureState *state) {
    const __u64 *registers = state->snapshot.registers;
    __u64 capability = registers[STG_BASE] - CAPABILITY_REGISTERS;
    state->snapshot.flags |= SNAPSHOT_HAS_REGISTERS;
    state->in_haskell = state->registers_are_live = (__u8)stg_registers_are_live(state);
    if (!state->in_haskell || registers[REGISTER_RSP] != state->known.haskell_rsp)
        find_task(state, capability);
    // The usual case, which takes four reads in all.
    if (state->in_haskell && registers[REGISTER_RSP] == state->known.haskell_rsp) {
        state->snapshot.flags |= SNAPSHOT_IN_HASKELL;
        capture_haskell_thread(state, capability_field(state, capability, CAPABILITY_CURRENT_TSO),
                               capability, 1);
        return;
    }
    if (!capture_call_from_haskell(state))
        capture_c_stack(state);
    CaptureLoop loop = {state};
    state->budget_end = state->used + capture_max_stack(state);
    if (state->incall)
        capture_loop(MAX_NESTED_THREADS, capture_incall, &loop);
}
