// Runs of records are sorted in memory and spilt, and at the end merged through a heap.
#include "base/sorter.h"

#include "base/containers.h"

#define RUN_RECORDS (128 * KIB)
#define BUFFERED_RECORDS 512

struct Sorter {
    size_t record_size;
    GCompareFunc compare;
    GArray *run;
    Spill *runs; // all of RUN_RECORDS but the last
};

typedef struct {
    uint64_t offset; // of its next record
    uint64_t end;
    const uint8_t *next;
    uint8_t *buffer;
} Run;

Sorter *sorter_create(size_t record_size, GCompareFunc compare) {
    Sorter *sorter = g_new(Sorter, 1);
    *sorter = (Sorter){record_size, compare, array_create(record_size, NULL), spill_create()};
    return sorter;
}

void sorter_destroy(Sorter *sorter) {
    if (!sorter)
        return;
    g_array_unref(sorter->run);
    spill_destroy(sorter->runs);
    g_free(sorter);
}

static void spill_run(Sorter *sorter) {
    g_array_sort(sorter->run, sorter->compare);
    for (size_t at = 0; at < sorter->run->len; at += BUFFERED_RECORDS)
        spill_append(sorter->runs, sorter->run->data + at * sorter->record_size,
                     MIN(sorter->run->len - at, BUFFERED_RECORDS) * sorter->record_size);
    g_array_set_size(sorter->run, 0);
}

void sorter_add(Sorter *sorter, const void *record) {
    if (g_array_append_vals(sorter->run, record, 1)->len == RUN_RECORDS)
        spill_run(sorter);
}

static void load_next(const Sorter *sorter, Run *run) {
    size_t buffer_size = BUFFERED_RECORDS * sorter->record_size;
    if (run->offset % buffer_size == 0)
        spill_read(sorter->runs, run->offset, run->buffer,
                   MIN(buffer_size, run->end - run->offset));
    run->next = run->buffer + run->offset % buffer_size;
}

static bool comes_first(const Sorter *sorter, const Run *a, const Run *b) {
    int order = sorter->compare(a->next, b->next);
    return order ? order < 0 : a->offset < b->offset;
}

static void sift_down(const Sorter *sorter, Run *heap, size_t count, size_t at) {
    Run moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_first(sorter, &heap[child + 1], &heap[child]);
        if (!comes_first(sorter, &heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static Spill *merge(const Sorter *sorter, size_t count) {
    uint64_t run_size = RUN_RECORDS * sorter->record_size;
    g_autofree Run *heap = g_new(Run, count);
    g_autofree uint8_t *buffers = g_malloc_n(count * BUFFERED_RECORDS, sorter->record_size);
    for (size_t i = count; i-- > 0;) {
        heap[i] = (Run){i * run_size, MIN((i + 1) * run_size, spill_size(sorter->runs)),
                        .buffer = buffers + i * BUFFERED_RECORDS * sorter->record_size};
        load_next(sorter, &heap[i]);
        sift_down(sorter, heap, count, i);
    }
    Spill *sorted = spill_create();
    while (count > 0) {
        spill_append(sorted, heap->next, sorter->record_size);
        heap->offset += sorter->record_size;
        if (heap->offset < heap->end)
            load_next(sorter, heap);
        else
            *heap = heap[--count];
        sift_down(sorter, heap, count, 0);
    }
    return sorted;
}

Spill *sorter_finish(Sorter *sorter) {
    spill_run(sorter);
    size_t count = (spill_size(sorter->runs) / sorter->record_size + RUN_RECORDS - 1) / RUN_RECORDS;
    Spill *sorted = count > 1 ? merge(sorter, count) : g_steal_pointer(&sorter->runs);
    sorter_destroy(sorter);
    return sorted;
}
