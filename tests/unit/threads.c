#include "../fixtures/model_runtime.h"
#include "units.h"

#include "profile/lock_tag.h"
#include "rts/live/transaction.h"
#include "rts/live/wait_queues.h"

static const uint32_t usual_reasons[] = {1, 2, 6, 12, 10};

// NULL if they cannot be listed.
static GArray *list(ModelRuntime *model, Runtime *runtime) {
    Memory memory = model_runtime_memory(model);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
    CU_ASSERT(runtime_find(&memory, &model->file, runtime));
    return threads_list(runtime, &memory, threads) ? g_steal_pointer(&threads) : NULL;
}

static char *states_with(const char *version, const uint32_t *reasons) {
    g_autofree ModelRuntime *model = model_runtime_create(version, reasons);
    Runtime runtime;
    g_autoptr(GArray) threads = list(model, &runtime);
    GString *states = g_string_new(NULL);
    for (guint i = 0; threads && i < threads->len; i++)
        g_string_append_printf(states, "%s ",
                               thread_state_name(g_array_index(threads, HaskellThread, i).state));
    return g_strchomp(g_string_free(states, false));
}

UNIT_TEST(states_are_right_with_either_numbering) {
    const char *right = "mvar blackhole stm throwto foreign";
    CHECK_NEW_TEXT(states_with("9.10.3", usual_reasons), right);
    CHECK_NEW_TEXT(states_with("9.16.1", usual_reasons), right);
    CHECK_NEW_TEXT(states_with("9.16.1", (uint32_t[]){2, 3, 8, 4, 9}), right);
    CHECK_NEW_TEXT(states_with("9.16.1", (uint32_t[]){16 + 1, 16 + 3, 16 + 8, 16 + 4, 16 + 9}),
                   right);
}

UNIT_TEST(a_numbering_that_we_have_not_met_gives_no_wrong_state) {
    CHECK_NEW_TEXT(states_with("10.0.1", (uint32_t[]){6, 1, 2, 9, 5}),
                   "unknown unknown unknown unknown unknown");
    CHECK_NEW_TEXT(states_with("9.10.3", (uint32_t[]){1, 2, 6, 12, 99}),
                   "mvar blackhole stm throwto unknown");
}

UNIT_TEST(a_circular_list_ends_at_once) {
    for (int target = 0; target < MODEL_THREAD_COUNT; target++) {
        g_autofree ModelRuntime *model = model_runtime_create("9.10.3", usual_reasons);
        model_runtime_store(model, model->threads[MODEL_THREAD_COUNT - 1] + TSO_GLOBAL_LINK,
                            model->threads[target]);
        Memory memory = model_runtime_memory(model);
        Runtime runtime;
        g_autoptr(GArray) threads = g_array_new(false, false, sizeof(HaskellThread));
        CU_ASSERT(runtime_find(&memory, &model->file, &runtime));
        CU_ASSERT_FALSE(threads_list(&runtime, &memory, threads));
        CU_ASSERT(threads->len <= 3 * MODEL_THREAD_COUNT);
    }
}

UNIT_TEST(holders_and_doomed_transactions_are_found) {
    g_autofree ModelRuntime *model = model_runtime_create("9.10.3", usual_reasons);
    Memory memory = model_runtime_memory(model);
    Runtime runtime;
    g_autoptr(GArray) threads = list(model, &runtime);
    g_assert(threads);
    const HaskellThread *all = (const HaskellThread *)threads->data;
    ClosureReader reader = {&runtime.file.layout, &memory};
    g_autoptr(GHashTable) queues = wait_queues_create(threads);
    wait_queues_find_holders(queues, &runtime, &memory, threads, NULL, MODEL_THREAD_COUNT);
    uint64_t owner = all[MODEL_IN_FOREIGN_CALL].id;
    CU_ASSERT_EQUAL(wait_queue_of(queues, &all[MODEL_ON_MVAR])->holder, owner);
    CU_ASSERT_EQUAL(wait_queue_of(queues, &all[MODEL_ON_BLACK_HOLE])->holder, owner);
    CU_ASSERT_EQUAL(all[MODEL_THROWING].other_thread, owner);
    CU_ASSERT_EQUAL(all[MODEL_IN_STM].lock, model->tvar);
    CU_ASSERT_FALSE(transaction_is_doomed(&reader, &all[MODEL_IN_STM]));
    model_runtime_store(model, model->tvar + WORD, model->mvar);
    CU_ASSERT(transaction_is_doomed(&reader, &all[MODEL_IN_STM]));
}

UNIT_TEST(a_lock_tag_keeps_its_place_in_the_format) {
    LockTag tag = {LOCK_ROLE_WAITS, HELD_SURELY, 7, 0xabcdef};
    CU_ASSERT_EQUAL(lock_tag_pack(tag), 0xabcdef0000f1);
    CU_ASSERT_EQUAL(lock_tag_pack(lock_tag_unpack(0xabcdef0000f1)), 0xabcdef0000f1);
    CU_ASSERT(lock_tag_unpack(1ULL << 48).holder_waits && lock_tag_unpack(1ULL << 49).is_passed_on);
    CU_ASSERT_EQUAL(lock_tag_pack(lock_tag_unpack(3ULL << 48)), 3ULL << 48);
    tag.queue = UINT32_MAX;
    CU_ASSERT_EQUAL(lock_tag_unpack(lock_tag_pack(tag)).lock, tag.lock);
}
