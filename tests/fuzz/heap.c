// The input is a list of changes to a sound process: to its closures, block descriptors, info
// tables and runtime, made before its heap is copied, or around the pause.
#include "../fixtures/heap.h"
#include "fuzzer.h"

#include "heap/retainers.h"

typedef struct {
    uint8_t place;
    uint8_t how;
    uint16_t word;
    uint32_t value;
} Change;

enum { AT_START = AFTER_PAUSE + 1 };

// Most random words are no address at all, so the likelier ones are offered ready made.
static uint64_t value_of(Change change, uint64_t old) {
    switch (change.how % 8) {
    case 0:
        return fake_heap_code(change.value % CLOSURE_TYPE_COUNT);
    case 1:
        return fake_heap_address(change.value % PART_COUNT) + (change.value >> 8) % FAKE_PART_BYTES;
    case 2:
        return fake_heap_address(PART_HEAP) + (uint64_t)(change.value % 3) * BLOCK_BYTES +
               (change.value >> 8) % 512;
    case 3:
        return (uint64_t)change.value << 32 | (uint32_t)old;
    case 4:
        return old + (uint64_t)(int8_t)change.value * WORD;
    case 5:
        return (uint64_t)(int32_t)change.value;
    default:
        return old ^ UINT64_C(1) << change.value % 64;
    }
}

static uint64_t address_of(const FakeHeap *heap, Change change) {
    uint64_t offset = (uint64_t)change.word * WORD;
    uint64_t first = fake_heap_address(PART_HEAP);
    switch (change.place % 8) {
    case PART_COUNT:
        return descriptor_address(first) + offset % (8 * sizeof(BlockDescriptor));
    case PART_COUNT + 1:
        return first + (uint64_t)(change.word >> 15) * BLOCK_BYTES + offset % 512;
    case PART_COUNT + 2:
        return heap->runtime.capabilities[0] + CAPABILITY_CURRENT_TSO + offset % 384;
    default:
        return fake_heap_address(change.place % 8) + offset % (5 * KIB);
    }
}

static void apply(FakeHeap *heap, FakeMoment moment, void *context) {
    const Bytes *input = context;
    for (size_t at = 0; at + sizeof(Change) <= input->size; at += sizeof(Change)) {
        Change change;
        memcpy(&change, input->data + at, sizeof change);
        uint64_t *word = fake_heap_word(heap, address_of(heap, change));
        if (MIN(change.place >> 5, AT_START) == (int)moment)
            *word = value_of(change, *word);
    }
}

static void let_thread_run(const FakeHeap *heap) {
    *fake_heap_word(heap, heap->runtime.capabilities[0] + CAPABILITY_CURRENT_TSO) =
        *fake_heap_word(heap, runtime_generation(&heap->runtime, 1) + GENERATION_THREADS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Symbolizer *symbolizer;
    static const SymbolSources sources;
    symbolizer = symbolizer ? symbolizer : symbolizer_create(&sources);
    if (size == 0)
        return 0;
    g_autoptr(FakeHeap) heap = fake_heap_create();
    if (data[0] & 16)
        let_thread_run(heap);
    Bytes changes = {data + 1, size - 1};
    apply(heap, (FakeMoment)AT_START, &changes);
    uint64_t allowance = data[0] & 8 ? 200 * KIB : 64 * MIB;
    LiveHeap live;
    if (!fake_heap_walk(heap, data[0] & 4 ? apply : NULL, &changes, data[0] % 4 % 3, &allowance,
                        &live))
        return 0;
    live_heap_find_dominators(&live, &allowance);
    HeapLabels *labels = heap_labels_create(symbolizer, heap->source.map, live.kinds);
    heap_labels_finish(labels);
    g_autoptr(GArray) groups = retainers_fold(&live, labels);
    Retainer *top = retainers_name(groups, labels);
    g_assert(!top || live.is_cut_short || top->bytes == live.totals.live);
    retainer_destroy(top);
    heap_labels_destroy(labels);
    live_heap_clear(&live, &allowance);
    return 0;
}
