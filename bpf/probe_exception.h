// Copies the heap objects nearest to a thrown exception, for probes.h. Its type is worked out from
// them later, when a collection may have moved the originals. Only their code addresses and
// pointers are copied, so no text and no numbers of the program's are.
#pragma once

enum { MAX_EXCEPTION_FIELDS = 6 };

static __attribute__((noinline)) int queue_object(CaptureState *state, __u64 pointer) {
    __u64 length = state->exceptions.length;
    pointer = untag(pointer);
    if (length >= MAX_EXCEPTION_OBJECTS || !may_share_heap(pointer, state->chunk.address))
        return 0;
    KEEP_CHECKED(length);
    state->exceptions.objects[length % MAX_EXCEPTION_OBJECTS] = pointer;
    state->exceptions.length++;
    return 1;
}

static long copy_exception_object(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    if (index >= state->exceptions.length)
        return LOOP_STOP;
    __u64 object = state->exceptions.objects[index % MAX_EXCEPTION_OBJECTS];
    InfoTable table;
    capture_read(state, peek(state, object) - sizeof table, &table, sizeof table);
    __u64 fields = object + WORD + state->snapshot.header_extra;
    if (type_is_thunk(table.type))
        fields += WORD; // the place for its result
    else if (table.type > TYPE_THUNK && !type_is_indirection(table.type))
        return LOOP_GO_ON;
    __u64 count = table.type == TYPE_THUNK_SELECTOR ? 1 : table.pointers;
    __u64 size = (count < MAX_EXCEPTION_FIELDS ? count : MAX_EXCEPTION_FIELDS) * WORD;
    __u64 pointers[MAX_EXCEPTION_FIELDS] = {0};
    KEEP_CHECKED(size);
    if (size > MAX_EXCEPTION_FIELDS * WORD || !capture_read(state, fields, pointers, size))
        return LOOP_GO_ON;
    for (int i = 0; i < MAX_EXCEPTION_FIELDS; i++)
        queue_object(state, pointers[i]);
    capture_range(state, object, fields + size);
    return LOOP_GO_ON;
}

// After its thread's stack, whose chunk tells where the heap is.
CAPTURE_INLINE void capture_exception(CaptureState *state, __u64 exception) {
    CaptureLoop loop = {state};
    state->exceptions.length = 0;
    queue_object(state, exception);
    capture_loop(MAX_EXCEPTION_OBJECTS, copy_exception_object, &loop);
}
