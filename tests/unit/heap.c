#include "../fixtures/heap.h"
#include "units.h"

#include "analysis/heap/heap_history.h"
#include "names/symbolizer.h"
#include "profile/heap_topics.h"

#include <glib/gstdio.h>

typedef void Change(FakeHeap *heap, FakeMoment moment, void *context);

static LiveTotals totals_of(FakeHeap *heap, Change *change, void *context, PathKind paths) {
    uint64_t allowance = 64 * MIB;
    LiveHeap live = {0};
    CU_ASSERT(fake_heap_walk(heap, change, context, paths, &allowance, &live));
    CU_ASSERT_FALSE(live.is_cut_short);
    LiveTotals totals = live.totals;
    live_heap_clear(&live, &allowance);
    return totals;
}

UNIT_TEST(every_shape_of_closure_is_followed) {
    for (PathKind paths = 0; paths <= PATHS_NONE; paths++) {
        g_autoptr(FakeHeap) heap = fake_heap_create();
        LiveTotals totals = totals_of(heap, NULL, NULL, paths);
        CU_ASSERT_EQUAL(totals.objects, heap->objects);
        CU_ASSERT_EQUAL(totals.unfollowed, 0);
    }
}

UNIT_TEST(a_pointer_to_a_free_block_is_counted_as_not_followed) {
    g_autoptr(FakeHeap) heap = fake_heap_create();
    fake_heap_word(heap, heap->thunk)[2] += (uint64_t)100 * BLOCK_BYTES;
    LiveTotals totals = totals_of(heap, NULL, NULL, PATHS_DOMINATORS);
    CU_ASSERT_EQUAL(totals.objects, heap->objects - 1);
    CU_ASSERT_EQUAL(totals.unfollowed, 1);
}

UNIT_TEST(what_only_a_register_holds_is_alive) {
    g_autoptr(FakeHeap) heap = fake_heap_create();
    *fake_heap_word(heap, heap->runtime.capabilities[0] + CAPABILITY_CURRENT_TSO) =
        *fake_heap_word(heap, runtime_generation(&heap->runtime, 1) + GENERATION_THREADS);
    CU_ASSERT_EQUAL(totals_of(heap, NULL, NULL, PATHS_DOMINATORS).objects, heap->objects + 1);
}

static void update_thunk(FakeHeap *heap, FakeMoment moment, void *when) {
    if (moment != *(FakeMoment *)when)
        return;
    fake_heap_word(heap, heap->thunk)[0] = fake_heap_code(TYPE_BLACKHOLE);
    fake_heap_word(heap, heap->thunk)[1] = heap->old + 1;
}

UNIT_TEST(a_thunk_that_changes_around_a_short_pause_is_read_in_a_second_one) {
    for (FakeMoment when = BEFORE_PAUSE; when <= AFTER_PAUSE; when++) {
        g_autoptr(FakeHeap) heap = fake_heap_create();
        LiveTotals totals = totals_of(heap, update_thunk, &when, PATHS_NONE);
        CU_ASSERT_EQUAL(heap->pauses, 2);
        CU_ASSERT_EQUAL(totals.objects, heap->objects - 2);
        CU_ASSERT_EQUAL(totals.unfollowed, 0);
    }
}

// The thunk's place holds `young` in the pause, and what it did at first before and after.
static void lend_young(FakeHeap *heap, FakeMoment moment, void *first) {
    fake_heap_word(heap, heap->thunk)[1] =
        moment == BEFORE_PAUSE ? heap->young : *(uint64_t *)first;
}

UNIT_TEST(a_write_that_is_undone_after_a_short_pause_is_seen) {
    const uint32_t types[] = {TYPE_MUT_VAR_CLEAN, TYPE_TVAR, TYPE_MVAR_CLEAN};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autoptr(FakeHeap) heap = fake_heap_create();
        uint64_t *variable = fake_heap_word(heap, heap->thunk);
        memcpy(variable, (uint64_t[]){fake_heap_code(types[i]), heap->old, 0}, (size_t)3 * WORD);
        // The variable has let go of the thunk's constructor, and holds the young one in its place.
        CU_ASSERT_EQUAL(totals_of(heap, lend_young, &heap->old, PATHS_NONE).objects, heap->objects);
        CU_ASSERT_EQUAL(heap->pauses, 1);
    }
}

// As a minor collection does: the thunk's field follows its young target to a new place.
static void move_young(FakeHeap *heap, FakeMoment moment, void *unused) {
    if (moment == BEFORE_PAUSE)
        fake_heap_word(heap, heap->thunk)[2] = heap->old;
}

UNIT_TEST(an_old_closure_that_points_to_a_young_one_is_read_in_the_pause) {
    g_autoptr(FakeHeap) heap = fake_heap_create();
    fake_heap_word(heap, heap->thunk)[2] = heap->young;
    CU_ASSERT_EQUAL(totals_of(heap, move_young, NULL, PATHS_NONE).objects, heap->objects - 1);
    CU_ASSERT_EQUAL(heap->pauses, 1);
}

static void write_to_array(FakeHeap *heap, FakeMoment moment, void *word) {
    if (moment == BEFORE_PAUSE)
        fake_heap_word(heap, heap->thunk)[*(size_t *)word] = 9;
}

UNIT_TEST(a_byte_array_needs_a_second_pause_only_if_its_length_changes) {
    for (size_t word = 1; word <= 2; word++) {
        g_autoptr(FakeHeap) heap = fake_heap_create();
        memcpy(fake_heap_word(heap, heap->thunk), (uint64_t[]){fake_heap_code(TYPE_ARR_WORDS), 16},
               (size_t)2 * WORD);
        totals_of(heap, write_to_array, &word, PATHS_NONE);
        CU_ASSERT_EQUAL(heap->pauses, word == 1 ? 2 : 1);
    }
}

static void collect_everything(FakeHeap *heap, FakeMoment moment, void *when) {
    *fake_heap_word(heap, runtime_generation(&heap->runtime, 1) + GENERATION_COLLECTIONS) +=
        moment == *(FakeMoment *)when;
}

UNIT_TEST(a_major_collection_spoils_a_short_pause) {
    for (FakeMoment when = BEFORE_PAUSE; when <= AFTER_PAUSE; when++) {
        g_autoptr(FakeHeap) heap = fake_heap_create();
        uint64_t allowance = 64 * MIB;
        CU_ASSERT_FALSE(fake_heap_walk(heap, collect_everything, &when, PATHS_NONE, &allowance,
                                       &(LiveHeap){0}));
    }
}

// Puts 200 more blocks in use, as a major collection does when it moves what is alive.
static void use_more_blocks(FakeHeap *heap, FakeMoment moment, void *context) {
    uint64_t first = fake_heap_address(PART_HEAP);
    BlockDescriptor *groups = (void *)fake_heap_word(heap, descriptor_address(first));
    for (uint64_t i = 10; moment == BEFORE_PAUSE && i < 210; i++) {
        groups[i] = groups[0];
        groups[i].start = groups[i].free = first + i * BLOCK_BYTES;
    }
}

UNIT_TEST(a_heap_that_grows_before_the_pause_is_copied_only_if_there_is_room) {
    for (int has_room = 0; has_room <= 1; has_room++) {
        g_autoptr(FakeHeap) heap = fake_heap_create();
        uint64_t allowance = (uint64_t)(has_room ? 300 : 150) * BLOCK_BYTES;
        LiveHeap live = {0};
        CU_ASSERT_EQUAL(fake_heap_walk(heap, use_more_blocks, NULL, PATHS_NONE, &allowance, &live),
                        has_room);
        CU_ASSERT_EQUAL(live.totals.objects, has_room ? heap->objects : 0);
        live_heap_clear(&live, &allowance);
    }
}

#define NODES 60

// As a set of nodes: those that can be reached without passing through `avoided`.
static uint64_t reachable(const uint64_t *successors, uint32_t avoided) {
    uint64_t reached = 1;
    for (uint64_t before = 0; before != reached;) {
        before = reached;
        for (uint32_t node = 0; node < NODES; node++)
            reached |= before >> node & 1 && node != avoided ? successors[node] : 0;
    }
    return reached;
}

// A random depth-first tree, with edges that leave it one: each goes to an earlier node, or down.
static HeapGraph random_graph(GRand *random, uint64_t *successors, uint64_t *allowance) {
    HeapGraph graph = {.node_count = NODES, .roots = g_array_new(false, false, sizeof(uint32_t))};
    big_array_reserve(&graph.nodes, NODES * sizeof(HeapNode), allowance);
    big_array_reserve(&graph.edges, NODES * sizeof(HeapEdge), allowance);
    HeapNode *nodes = heap_graph_nodes(&graph);
    uint64_t ancestors[NODES] = {0};
    for (uint32_t node = 1; node < NODES; node++) {
        uint32_t parent = node - 1;
        while (parent > 0 && g_rand_int_range(random, 0, 5) < 2)
            parent = nodes[parent].parent;
        nodes[node].parent = parent;
        successors[parent] |= UINT64_C(1) << node;
        ancestors[node] = ancestors[parent] | UINT64_C(1) << parent;
        if (parent == 0)
            g_array_append_val(graph.roots, node);
    }
    for (int tries = g_rand_int_range(random, 0, NODES); tries > 0; tries--) {
        HeapEdge edge = {(uint32_t)g_rand_int_range(random, 1, NODES),
                         (uint32_t)g_rand_int_range(random, 1, NODES)};
        if (edge.to > edge.from && !(ancestors[edge.to] >> edge.from & 1))
            continue;
        successors[edge.from] |= UINT64_C(1) << edge.to;
        ((HeapEdge *)graph.edges.data)[graph.edge_count++] = edge;
    }
    return graph;
}

UNIT_TEST(dominators_are_those_of_the_definition) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 200; round++) {
        uint64_t successors[NODES] = {0};
        uint64_t allowance = 64 * MIB;
        HeapGraph graph = random_graph(random, successors, &allowance);
        uint32_t expected[NODES] = {0};
        for (uint32_t avoided = 1; avoided < NODES; avoided++) {
            uint64_t reached = reachable(successors, avoided);
            for (uint32_t node = avoided + 1; node < NODES; node++)
                expected[node] = reached >> node & 1 ? expected[node] : avoided;
        }
        CU_ASSERT(heap_graph_find_dominators(&graph, (uint8_t[]){0}, &allowance));
        for (uint32_t node = 1; node < NODES; node++) {
            uint32_t parent = heap_graph_nodes(&graph)[node].parent;
            CU_ASSERT_EQUAL(parent, expected[node]);
        }
        heap_graph_clear(&graph, &allowance);
        CU_ASSERT_EQUAL(allowance, 64 * MIB);
    }
}

UNIT_TEST(room_is_the_least_that_the_machine_and_any_cgroup_above_us_have) {
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    static const char *const folders[] = {"self", "pod", "pod/own"};
    static const char *const files[][2] = {
        {"meminfo", "MemTotal: 9999999 kB\nMemAvailable:  819200 kB\n"},
        {"self/cgroup", "0::/pod/own\n"},
        {"pod/own/memory.max", "max\n"},
        {"pod/memory.current", "300000000\n"},
        {"pod/memory.stat", "anon 1\ninactive_file 60000000\nactive_file 40000000\n"},
        {"pod/memory.max", "600000000\n"}};
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_ptr_array_insert(made, 0, g_build_filename(root, folders[i], NULL));
        g_mkdir(made->pdata[0], 0700);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (i + 1 == G_N_ELEMENTS(files))
            CU_ASSERT_EQUAL(room_measure_in(root, root).bytes, 700 * MIB - 16 * MIB);
        g_ptr_array_insert(made, 0, g_build_filename(root, files[i][0], NULL));
        g_file_set_contents(made->pdata[0], files[i][1], -1, NULL);
    }
    Room room = room_measure_in(root, root);
    CU_ASSERT_EQUAL(room.bytes, 350000000 - 16 * MIB);
    CHECK_TEXT(room.limit, "ghc-spy's cgroup");
    FOR_EACH (const char *, path, made)
        g_remove(path);
    g_remove(root);
}

static bool grows(const uint64_t values[8]) {
    g_autoptr(GArray) readings = readings_create();
    for (size_t i = 0; i < 8; i++)
        readings_add(readings, i * SECOND, values[i]);
    return growth_of(readings).is_growing;
}

UNIT_TEST(only_a_rising_floor_is_growth) {
    CU_ASSERT(grows((uint64_t[]){10, 20, 30, 40, 50, 60, 70, 80}));
    CU_ASSERT(grows((uint64_t[]){10, 90, 30, 110, 50, 130, 70, 150}));
    CU_ASSERT_FALSE(grows((uint64_t[]){10, 50, 90, 10, 50, 90, 10, 50}));
    CU_ASSERT_FALSE(grows((uint64_t[]){10, 10, 10, 10, 90, 90, 90, 90}));
    CU_ASSERT_FALSE(grows((uint64_t[]){10, 50, 80, 90, 91, 91, 92, 92}));
    CU_ASSERT_FALSE(grows((uint64_t[]){1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007}));
}

// In the last census, a thread happens to have the data on its stack.
UNIT_TEST(the_holder_of_a_band_is_the_one_that_most_censuses_show) {
    g_autoptr(HeapHistory) history = heap_history_create();
    g_autoptr(Symbolizer) symbolizer = symbolizer_create(&(SymbolSources){0});
    SampledProcess process = {1, 42};
    for (uint64_t i = 1; i <= 6; i++) {
        g_auto(MetricSet) figures = metric_set_make(HEAP_TOPIC, &process, i * SECOND);
        g_auto(MetricSet) bands = metric_set_make(HEAP_BANDS_TOPIC, &process, i * SECOND);
        metric_set_add(&bands, "Leak", 1000 * i, NULL);
        heap_history_add_metrics(history, &figures);
        heap_history_add_metrics(history, &bands);
        const Location *path[2];
        for (int step = 0; step < 2; step++) {
            Frame frame = {text_new(step ? "Leak" : i < 6 ? "MUT_VAR" : "frame")};
            path[step] = symbolizer_named_location(symbolizer, &frame);
            frame_clear(&frame);
        }
        heap_history_add_sample(history,
                                &(Sample){i * SECOND, .process = &process, .weight = 1000 * i,
                                          .stack = path, .depth = 2, .status = STACK_WHOLE});
    }
    g_autoptr(GPtrArray) trends = heap_history_trends(history);
    const HeapTrend *trend = trends->pdata[0];
    CU_ASSERT_EQUAL_FATAL(trend->bands->len, 1);
    CHECK_TEXT(g_array_index(trend->bands, BandTrend, 0).holder, "MUT_VAR > Leak");
}

UNIT_TEST(a_long_history_keeps_its_ends_and_its_rate_and_leaves_out_short_censuses) {
    g_autoptr(HeapHistory) history = heap_history_create();
    SampledProcess process = {1, 42};
    for (uint64_t i = 1; i <= 5001; i++) {
        bool is_short = i % 100 == 17;
        g_auto(MetricSet) figures = metric_set_make(HEAP_TOPIC, &process, i * SECOND);
        g_auto(MetricSet) bands = metric_set_make(HEAP_BANDS_TOPIC, &process, i * SECOND);
        metric_set_add(&figures, HEAP_LIVE, is_short ? 1 : 500 + 1000 * i, NULL);
        metric_set_add(&figures, HEAP_MAY_BE_SHORT, is_short, NULL);
        metric_set_add(&bands, "Leak", is_short ? 1 : 1000 * i, NULL);
        metric_set_add(&bands, "Steady", 500, NULL);
        heap_history_add_metrics(history, &figures);
        heap_history_add_metrics(history, &bands);
    }
    g_autoptr(GPtrArray) trends = heap_history_trends(history);
    const HeapTrend *trend = trends->pdata[0];
    CU_ASSERT(trend->censuses == 5001 && trend->short_censuses == 50);
    CU_ASSERT(trend->live.first == 1500 && trend->live.end.value == 5001500 &&
              trend->live.is_growing);
    CU_ASSERT_DOUBLE_EQUAL(trend->live.per_second, 1000, 0.001);
    CU_ASSERT_EQUAL_FATAL(trend->bands->len, 1);
    CHECK_TEXT(g_array_index(trend->bands, BandTrend, 0).name, "Leak");
}
