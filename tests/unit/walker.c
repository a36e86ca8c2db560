// The real capture code and the real walker, replayed over made-up memory.
#include "../fixtures/thread.h"
#include "units.h"

#include "unwind/unwinder.h"

typedef struct {
    StackStatus status;
    size_t matched; // frames that are the thread's own, in order
    size_t others;  // frames after those, markers aside
    bool has_leaf;
    bool has_identity;
} Outcome;

static Outcome walk(FakeThread *thread, Snapshot *owned) {
    g_autofree Snapshot *snapshot = owned;
    g_autoptr(ImageCache) images = image_cache_create();
    g_auto(SnapshotView) view = {0};
    SiteStack stack = {0};
    snapshot_view_load(&view, snapshot);
    Unwound unwound =
        unwind_snapshot(&(Walk){images, thread->map, &view, fake_memory(thread), &stack});
    Outcome outcome = {unwound.status,
                       .has_leaf = stack.depth && stack.sites[0]->address == thread->leaf};
    for (size_t i = outcome.has_leaf; i < stack.depth; i++) {
        if (outcome.others == 0 && outcome.matched < thread->frames->len &&
            stack.sites[i]->address == g_array_index(thread->frames, uint64_t, outcome.matched))
            outcome.matched++;
        else
            outcome.others += !stack.sites[i]->pseudo_name;
    }
    if (unwound.thread) {
        Bytes label = snapshot_view_from(&view, unwound.thread->label);
        outcome.has_identity = unwound.thread->id == FAKE_THREAD_ID &&
                               label.size >= strlen(FAKE_LABEL) &&
                               memcmp(label.data, FAKE_LABEL, strlen(FAKE_LABEL)) == 0;
    }
    if (outcome.status != STACK_WHOLE)
        CHECK_TEXT(stack.sites[stack.depth - 1]->pseudo_name,
                   outcome.status == STACK_BROKEN ? PSEUDO_BROKEN : PSEUDO_TRUNCATED);
    g_free(stack.sites);
    return outcome;
}

static bool is_exact(const FakeThread *thread, Outcome outcome) {
    return outcome.status == STACK_WHOLE && outcome.matched == thread->frames->len &&
           outcome.others == 0;
}

UNIT_TEST(walks_every_frame_type_across_chunks) {
    for (uint32_t seed = 0; seed < 40; seed++) {
        g_auto(FakeThread) thread =
            fake_thread(seed, 1 + seed % 5, seed / 2 % 2 ? PROFILING_HEADER_BYTES : 0);
        Outcome outcome = walk(&thread, fake_snapshot(&thread, MIB));
        CU_ASSERT(is_exact(&thread, outcome));
        CU_ASSERT(outcome.has_identity);
    }
}

UNIT_TEST(a_stack_over_the_limit_keeps_its_leaf_end) {
    g_auto(FakeThread) thread = fake_thread(1, 6, 0);
    size_t earlier = 0;
    for (size_t limit = 4 * KIB; limit < 20 * KIB; limit += 1000 * (size_t)WORD / 8) {
        Outcome outcome = walk(&thread, fake_snapshot(&thread, limit / WORD * WORD));
        CU_ASSERT_EQUAL(outcome.status, STACK_TRUNCATED);
        CU_ASSERT(outcome.matched >= earlier && outcome.matched > 0 && outcome.others == 0);
        earlier = outcome.matched;
    }
}

UNIT_TEST(no_failing_read_makes_up_a_frame) {
    g_auto(FakeThread) thread = fake_thread(2, 4, 0);
    g_free(fake_snapshot(&thread, MIB));
    size_t broken = 0;
    for (size_t read = thread.reads; read > 0; read--) {
        thread.failing_read = read;
        Outcome outcome = walk(&thread, fake_snapshot(&thread, MIB));
        CU_ASSERT_EQUAL(outcome.others, 0);
        CU_ASSERT(is_exact(&thread, outcome) || outcome.status == STACK_BROKEN ||
                  outcome.matched == 0);
        broken += outcome.status == STACK_BROKEN;
    }
    CU_ASSERT(broken >= 4);
}

UNIT_TEST(a_frame_under_construction_is_passed_over) {
    g_auto(FakeThread) thread = fake_thread(3, 2, 0);
    for (uint64_t words = 0; words < 20; words++) {
        uint64_t sp = thread.sp - words * WORD;
        *fake_word(&thread, sp) = words ? FAKE_HEAP + words : *fake_word(&thread, sp);
        Outcome outcome = walk(&thread, fake_snapshot_running(&thread, sp));
        CU_ASSERT(is_exact(&thread, outcome) && outcome.has_leaf);
    }
}

UNIT_TEST(the_leafs_own_frame_is_not_repeated) {
    g_auto(FakeThread) thread = fake_thread(4, 2, 0);
    uint64_t sp = thread.sp - 2 * (uint64_t)WORD;
    *fake_word(&thread, sp) = thread.leaf_return;
    Outcome outcome = walk(&thread, fake_snapshot_running(&thread, sp));
    CU_ASSERT(is_exact(&thread, outcome) && outcome.has_leaf);
}

UNIT_TEST(chunks_in_a_circle_end_the_walk) {
    g_auto(FakeThread) thread = fake_thread(5, 2, 0);
    uint64_t words = *fake_word(&thread, thread.top_chunk + CHUNK_SIZE_IN_WORDS);
    *fake_word(&thread, thread.top_chunk + CHUNK_FRAMES + (words - 1) * WORD) = thread.top_chunk;
    CU_ASSERT_NOT_EQUAL(walk(&thread, fake_snapshot(&thread, 64 * KIB)).status, STACK_WHOLE);
}

UNIT_TEST(a_forged_stack_costs_few_reads) {
    g_auto(FakeThread) thread = fake_thread(5, 1, 0);
    uint64_t chunk = thread.top_chunk;
    *fake_word(&thread, chunk + CHUNK_SIZE_IN_WORDS) = UINT32_MAX;
    g_free(fake_snapshot(&thread, 16 * MIB));
    CU_ASSERT(thread.reads < 200);
    // A chunk of one word, which leads to itself.
    *fake_word(&thread, chunk + CHUNK_SIZE_IN_WORDS) = 1;
    *fake_word(&thread, chunk + CHUNK_SP) = chunk + CHUNK_FRAMES;
    *fake_word(&thread, chunk + CHUNK_FRAMES) = chunk;
    g_free(fake_snapshot(&thread, 512 * KIB));
    CU_ASSERT(thread.reads < 4000);
}

UNIT_TEST(an_image_in_use_outlives_a_sweep) {
    g_auto(FakeThread) thread = fake_thread(6, 1, 0);
    g_autoptr(ImageCache) images = image_cache_create();
    image_cache_find(images, thread.map, thread.leaf, SITE_STG);
    for (int i = 0; i < 100; i++)
        image_cache_sweep(images, UINT64_MAX, NULL, NULL);
    CU_ASSERT_EQUAL(g_hash_table_size(images->images_by_id), 1);
    image_cache_sweep(images, 0, NULL, NULL);
    CU_ASSERT_EQUAL(g_hash_table_size(images->images_by_id), 0);
}
