// The input is a list of changes to a sound runtime's memory, so that the walks get far.
#include "../fixtures/model_runtime.h"
#include "fuzzer.h"

#include "base/bytes.h"
#include "capture/capturer.h"
#include "rts/live/nursery.h"
#include "rts/live/pending_collection.h"
#include "rts/live/settings.h"
#include "rts/live/statistics.h"
#include "rts/live/thread_stack.h"
#include "rts/live/transaction.h"
#include "rts/live/wait_queues.h"

// Two bytes choose a word, and one whether the eight that follow are a number or an address.
#define CHANGE_BYTES 11

static uint64_t address_from(uint64_t number) {
    return MODEL_BASE + number % (MODEL_BYTES / WORD) * WORD;
}

static void walk_threads(const Runtime *runtime, const Memory *memory) {
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
    threads_list(runtime, memory, threads);
    ClosureReader reader = {&runtime->file.layout, memory};
    static Capturer *capturer;
    capturer = capturer ? capturer : capturer_create((CaptureOptions){8 * KIB});
    for (guint i = 0; i < MIN(threads->len, 20); i++) {
        HaskellThread *thread = &g_array_index(threads, HaskellThread, i);
        thread_refresh(runtime, memory, thread);
        thread_waiting_code(&reader, thread);
        transaction_is_doomed(&reader, thread);
        g_free(capturer_take_haskell_thread(capturer, memory, thread->tso, thread->capability));
    }
    g_autoptr(GHashTable) queues = wait_queues_create(threads);
    wait_queues_find_holders(queues, runtime, memory, threads, NULL, 20);
}

// The least that passes for RtsFlags: a stack chunk's size, a nursery's, the factor 2.0 for the old
// generation, and two generations.
static void add_flags(ModelRuntime *model) {
    uint64_t flags = model->file.variables.end - 80 * WORD;
    model_runtime_store(model, flags + 16, UINT64_C(4096) << 32);
    model_runtime_store(model, flags + 32, 256);
    model_runtime_store(model, flags + 56, UINT64_C(1) << 62);
    model_runtime_store(model, flags + 72 + model->file.layout.gc_flags_shift, UINT64_C(2) << 32);
}

static void walk_blocks(const Runtime *runtime, const Memory *memory) {
    static const uint64_t wanted[MAX_CAPABILITIES] = {MIB, MIB};
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(NurseryBlock));
    nursery_upcoming_blocks(runtime, memory, wanted, blocks);
    nursery_all_blocks(runtime, memory, blocks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const versions[] = {"9.10.3", "9.16.1"};
    g_autofree ModelRuntime *model =
        model_runtime_create(versions[size % 2], (uint32_t[]){1, 2, 6, 12, 10});
    add_flags(model);
    bool is_sound = size < CHANGE_BYTES;
    for (; size >= CHANGE_BYTES; data += CHANGE_BYTES, size -= CHANGE_BYTES)
        model_runtime_store(model, address_from((uint16_t)load_u32(data)),
                            data[2] % 2 ? load_u64(data + 3) : address_from(load_u64(data + 3)));
    Memory memory = model_runtime_memory(model);
    Runtime runtime;
    bool is_found = runtime_find(&memory, &model->file, &runtime);
    g_assert(is_found || !is_sound);
    if (!is_found)
        return 0;
    walk_blocks(&runtime, &memory);
    walk_threads(&runtime, &memory);
    Statistics statistics = {statistics_find(&runtime, &memory)};
    RuntimeFigures figures = {0};
    statistics_read(&runtime, &memory, &statistics, &figures);
    statistics_read_final(&model->file, &memory, &statistics, &figures);
    g_assert(runtime_settings_read(&runtime, &memory, &(RuntimeSettings){0}) || !is_sound);
    runtime_sparks_read(&runtime, &memory, &(SparkCounts){0});
    // With one capability the variable is not looked for, so it is given: any that is not null.
    pending_collection_at(&runtime, &memory, model->file.variables.end - WORD);
    pending_collection_read(&runtime, &memory, &(uint64_t){0});
    return 0;
}
