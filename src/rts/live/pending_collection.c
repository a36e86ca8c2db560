// To collect, a capability's Task puts a PendingSync on its C stack and points the variable
// `pending_sync` at it (requestSync in rts/Schedule.c). It then sets every capability's heap limit
// to 0, and waits. A thread notices that at its next heap check, so one that is in a loop which
// does not allocate, or in an unsafe foreign call, keeps all others waiting.
//
// A heap limit of 0 alone proves nothing, since the timer asks for a context switch the same way.
#include "rts/live/pending_collection.h"

#define SEARCHED_BYTES 400000

typedef struct {
    PendingCollection holdout;
    uint32_t owner_count;
    uint64_t owners[MAX_CAPABILITIES]; // the Tasks of the capabilities that run no Haskell thread
} Capabilities;

static void read_capabilities(const Runtime *runtime, const Memory *memory, Capabilities *out) {
    out->holdout = (PendingCollection){0};
    out->owner_count = 0;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint8_t bytes[CAPABILITY_IS_IN_HASKELL + 1 - CAPABILITY_HEAP_LIMIT];
        if (!memory_read(memory, runtime->capabilities[i] + CAPABILITY_HEAP_LIMIT, bytes,
                         sizeof bytes))
            continue;
        uint64_t task = load_u64(bytes + (CAPABILITY_RUNNING_TASK - CAPABILITY_HEAP_LIMIT));
        uint64_t tso = load_u64(bytes + (CAPABILITY_CURRENT_TSO - CAPABILITY_HEAP_LIMIT));
        bool is_in_haskell = bytes[CAPABILITY_IS_IN_HASKELL - CAPABILITY_HEAP_LIMIT];
        if (task && !is_in_haskell)
            out->owners[out->owner_count++] = task;
        if (!is_in_haskell || !tso || load_u64(bytes) != 0 || out->holdout.is_waiting)
            continue;
        out->holdout =
            (PendingCollection){true, load_u32(bytes + (CAPABILITY_NUMBER - CAPABILITY_HEAP_LIMIT)),
                                thread_id_of(&(ClosureReader){&runtime->file.layout, memory}, tso)};
    }
}

static bool is_request(const Memory *memory, const Capabilities *capabilities, uint64_t address) {
    uint8_t sync[SYNC_TASK + WORD];
    if (!memory_read(memory, address, sync, sizeof sync) ||
        (load_u32(sync + SYNC_TYPE) != SYNC_TYPE_SEQUENTIAL_GC &&
         load_u32(sync + SYNC_TYPE) != SYNC_TYPE_PARALLEL_GC))
        return false;
    for (uint32_t i = 0; i < capabilities->owner_count; i++) {
        if (capabilities->owners[i] == load_u64(sync + SYNC_TASK))
            return true;
    }
    return false;
}

PendingCollection pending_collection_at(const Runtime *runtime, const Memory *memory,
                                        uint64_t variable) {
    uint64_t request = variable ? memory_field(memory, variable, WORD) : 0;
    if (!request)
        return (PendingCollection){0};
    Capabilities capabilities;
    read_capabilities(runtime, memory, &capabilities);
    return is_request(memory, &capabilities, request) ? capabilities.holdout
                                                      : (PendingCollection){0};
}

// Stacks lie above the program and the Haskell heap.
static bool may_be_on_stack(uint64_t word) {
    return word % WORD == 0 && word >> 44 != 0 && word >> 48 == 0;
}

static uint64_t find_variable(const Runtime *runtime, const Memory *memory) {
    Capabilities capabilities;
    read_capabilities(runtime, memory, &capabilities);
    if (!capabilities.holdout.is_waiting || capabilities.owner_count == 0)
        return 0;
    g_autoptr(GArray) words = runtime_file_read_variables(&runtime->file, memory, SEARCHED_BYTES);
    for (guint i = 0; i < words->len; i++) {
        uint64_t word = g_array_index(words, uint64_t, i);
        if (may_be_on_stack(word) && is_request(memory, &capabilities, word))
            return runtime_variable_address(&runtime->file, words, i);
    }
    return 0;
}

PendingCollection pending_collection_read(const Runtime *runtime, const Memory *memory,
                                          uint64_t *variable) {
    if (!*variable && runtime->capability_count > 1)
        *variable = find_variable(runtime, memory);
    return pending_collection_at(runtime, memory, *variable);
}
