#include "rts/threads.h"

#include "base/bytes.h"
#include "base/page_cache.h"
#include "rts/info_table.h"

#define POINTER_TAG_BITS 7
#define HANDLER_SEARCH_FRAMES 4

enum { THREAD_KILLED = 3, THREAD_COMPLETE = 4 };

// Where a message names its black hole, or its target; and where a blocking queue, its owner.
enum { MESSAGE_SUBJECT = 24, BLACK_HOLE_OWNER = 8, QUEUE_OWNER = 24 };

typedef struct {
    const Runtime *runtime;
    Memory memory;
    uint64_t tso_info; // once one has been seen
} Lister;

static uint64_t field_of(const Lister *lister, uint64_t object, uint64_t offset) {
    uint64_t address =
        (object & ~(uint64_t)POINTER_TAG_BITS) + lister->runtime->file.layout.header_extra + offset;
    return memory_field(&lister->memory, address, WORD);
}

static uint32_t type_of(const Lister *lister, uint64_t object) {
    return info_type(&lister->memory,
                     memory_field(&lister->memory, object & ~(uint64_t)POINTER_TAG_BITS, WORD));
}

static uint64_t id_of(const Lister *lister, uint64_t tso) {
    return type_of(lister, tso) == TYPE_TSO
               ? (uint32_t)field_of(lister, tso, lister->runtime->file.layout.tso_id)
               : 0;
}

static ThreadState state_of(uint64_t why_blocked) {
    static const ThreadState states[] = {
        [1] = THREAD_MVAR,     [2] = THREAD_BLACK_HOLE, [3] = THREAD_IO,
        [4] = THREAD_IO,       [5] = THREAD_DELAY,      [6] = THREAD_STM,
        [10] = THREAD_FOREIGN, [11] = THREAD_FOREIGN,   [12] = THREAD_THROW_TO,
        [14] = THREAD_MVAR,    [15] = THREAD_IO};
    ThreadState state = why_blocked < G_N_ELEMENTS(states) ? states[why_blocked] : THREAD_RUNNING;
    return state == THREAD_RUNNING ? THREAD_RUNNABLE : state;
}

static uint64_t subject_of_wait(const Lister *lister, ThreadState state, uint64_t block_info) {
    if (state == THREAD_MVAR)
        return block_info;
    if (state == THREAD_THROW_TO)
        return id_of(lister, field_of(lister, block_info, MESSAGE_SUBJECT));
    if (state != THREAD_BLACK_HOLE)
        return 0;
    uint64_t owner =
        field_of(lister, field_of(lister, block_info, MESSAGE_SUBJECT), BLACK_HOLE_OWNER);
    return id_of(lister, type_of(lister, owner) == TYPE_BLOCKING_QUEUE
                             ? field_of(lister, owner, QUEUE_OWNER)
                             : owner);
}

static void add_thread(const Lister *lister, uint64_t tso, const uint8_t *fields, GArray *threads) {
    uint16_t what_next = (uint16_t)load_u32(fields + TSO_WHAT_NEXT);
    if (what_next == THREAD_KILLED || what_next == THREAD_COMPLETE)
        return;
    const RtsLayout *layout = &lister->runtime->file.layout;
    HaskellThread thread = {
        .id = load_u32(fields + layout->tso_id),
        .tso = tso,
        .capability = load_u64(fields + layout->tso_capability),
        .state = state_of((uint16_t)load_u32(fields + layout->tso_why_blocked)),
    };
    if (thread.state == THREAD_RUNNABLE &&
        memory_field(&lister->memory, thread.capability + CAPABILITY_CURRENT_TSO, WORD) == tso)
        thread.state = THREAD_RUNNING;
    thread.waits_for =
        subject_of_wait(lister, thread.state, load_u64(fields + layout->tso_block_info));
    g_array_append_val(threads, thread);
}

// A list ends at a static constructor. Anything else there has been moved from under us.
static bool list_generation(Lister *lister, uint64_t first, GArray *threads) {
    uint64_t tso = first;
    for (size_t steps = 0; steps < MAX_LISTED_THREADS; steps++) {
        uint8_t object[PROFILING_HEADER_BYTES + TSO_LABEL + WORD];
        uint64_t info = memory_field(&lister->memory, tso, WORD);
        uint32_t type =
            info && info == lister->tso_info ? TYPE_TSO : info_type(&lister->memory, info);
        if (type != TYPE_TSO)
            return type >= TYPE_CONSTRUCTOR && type < TYPE_FUNCTION;
        if (!memory_read(&lister->memory, tso, object, sizeof object))
            return false;
        lister->tso_info = info;
        const uint8_t *fields = object + lister->runtime->file.layout.header_extra;
        add_thread(lister, tso, fields, threads);
        tso = load_u64(fields + TSO_GLOBAL_LINK);
    }
    return false;
}

// A collection starts by setting aside the threads of each generation that it collects.
static bool has_threads_set_aside(const Runtime *runtime, const Memory *memory,
                                  uint32_t generation) {
    if (runtime->generation_bytes == 0)
        return false;
    uint64_t first = memory_field(
        memory, runtime_generation(runtime, generation + 1) - GENERATION_OLD_THREADS_FROM_END,
        WORD);
    uint32_t type = info_type(memory, memory_field(memory, first, WORD));
    return type < TYPE_CONSTRUCTOR || type >= TYPE_FUNCTION;
}

static uint64_t collections_from(const Runtime *runtime, const Memory *memory,
                                 uint32_t generation) {
    uint64_t count = 0;
    for (; generation < runtime->generation_count; generation++)
        count += runtime_collections(runtime, memory, generation);
    return count;
}

// The heads are read together, and each list is then checked only against collections of its own
// generation: a long list of old threads outlasts many minor collections.
bool threads_list(const Runtime *runtime, const Memory *memory, GArray *threads) {
    uint64_t before[MAX_GENERATIONS] = {0};
    uint64_t heads[MAX_GENERATIONS] = {0};
    for (uint32_t i = 0; i < runtime->generation_count; i++) {
        before[i] = collections_from(runtime, memory, i);
        if (has_threads_set_aside(runtime, memory, i))
            return false;
    }
    for (uint32_t i = 0; i < runtime->generation_count; i++)
        heads[i] = memory_field(memory, runtime_generation(runtime, i) + GENERATION_THREADS, WORD);
    g_autoptr(PageCache) cache = page_cache_create(*memory);
    Lister lister = {runtime, page_cache_memory(cache)};
    for (uint32_t i = 0; i < runtime->generation_count; i++) {
        if (!list_generation(&lister, heads[i], threads) ||
            has_threads_set_aside(runtime, memory, i) ||
            collections_from(runtime, memory, i) != before[i])
            return false;
    }
    return true;
}

uint64_t thread_top_handler(const Runtime *runtime, const Memory *memory,
                            const HaskellThread *thread) {
    Lister lister = {runtime, *memory};
    uint64_t sp = field_of(&lister, field_of(&lister, thread->tso, TSO_STACK), CHUNK_SP);
    for (int i = 0; i < HANDLER_SEARCH_FRAMES; i++) {
        FrameShape shape = info_frame_shape(memory, memory_field(memory, sp, WORD));
        sp += (uint64_t)shape.words * WORD;
        if (shape.type == TYPE_CATCH_FRAME) { // whose last word is the handler
            uint64_t handler = memory_field(memory, sp - WORD, WORD);
            return memory_field(memory, handler & ~(uint64_t)POINTER_TAG_BITS, WORD);
        }
    }
    return 0;
}

const char *thread_state_name(ThreadState state) {
    static const char *const names[THREAD_STATE_COUNT] = {
        "running", "runnable", "mvar", "stm", "blackhole", "io", "delay", "foreign", "throwto"};
    return names[state];
}
