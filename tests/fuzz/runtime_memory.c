// The input is a list of changes to a sound runtime's memory, so that the walks get far.
#include "../fixtures/model_runtime.h"
#include "fuzzer.h"

#include "base/bytes.h"
#include "capture/capturer.h"
#include "rts/pending_collection.h"
#include "rts/settings.h"
#include "rts/statistics.h"
#include "rts/thread_stack.h"
#include "rts/transaction.h"
#include "rts/wait_queues.h"

// Two bytes choose a word, and one whether the eight that follow are a number or an address.
#define CHANGE_BYTES 11

static uint64_t address_from(uint64_t number) {
    return MODEL_BASE + number % (MODEL_BYTES / WORD) * WORD;
}

static void walk_threads(const Runtime *runtime, const Memory *memory) {
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
    threads_list(runtime, memory, threads);
    ObjectReader reader = {runtime, memory};
    static Capturer *capturer;
    capturer = capturer ? capturer : capturer_create(8 * KIB);
    for (guint i = 0; i < MIN(threads->len, 20); i++) {
        HaskellThread *thread = &g_array_index(threads, HaskellThread, i);
        thread_refresh(runtime, memory, thread);
        thread_waiting_code(&reader, thread);
        transaction_is_doomed(&reader, thread);
        g_free(capturer_take_haskell_thread(capturer, memory, thread->tso, thread->capability));
    }
    g_autoptr(GHashTable) queues = wait_queues_create(threads);
    wait_queues_find_holders(queues, &reader, threads, NULL, 20);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const versions[] = {"9.10.3", "9.16.1"};
    g_autofree ModelRuntime *model =
        model_runtime_create(versions[size % 2], (uint32_t[]){1, 2, 6, 12, 10});
    for (; size >= CHANGE_BYTES; data += CHANGE_BYTES, size -= CHANGE_BYTES)
        model_runtime_store(model, address_from((uint16_t)load_u32(data)),
                            data[2] % 2 ? load_u64(data + 3) : address_from(load_u64(data + 3)));
    Memory memory = model_runtime_memory(model);
    Runtime runtime;
    if (!runtime_find(&memory, &model->file, &runtime))
        return 0;
    walk_threads(&runtime, &memory);
    Statistics statistics = {statistics_find(&runtime, &memory)};
    RuntimeFigures figures = {0};
    statistics_read(&runtime, &memory, &statistics, &figures);
    statistics_read_final(&model->file, &memory, &statistics, &figures);
    runtime_settings_read(&runtime, &memory, &(RuntimeSettings){0});
    pending_collection_read(&runtime, &memory, &(uint64_t){0});
    return 0;
}
