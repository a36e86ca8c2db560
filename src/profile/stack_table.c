#include "profile/stack_table.h"

static guint hash_row(const void *pointer) {
    const StackRow *row = pointer;
    return row->node * 31 + row->process->id + g_direct_hash(row->label) + g_direct_hash(row->span);
}

static gboolean same_row(const void *left, const void *right) {
    const StackRow *a = left;
    const StackRow *b = right;
    return a->node == b->node && a->process == b->process && a->label == b->label &&
           a->span == b->span;
}

static void row_destroy(void *row) {
    text_unref(((StackRow *)row)->label);
    text_unref(((StackRow *)row)->span);
    g_free(row);
}

StackTable *stack_table_create(void) {
    StackTable *table = g_new(StackTable, 1);
    *table =
        (StackTable){call_tree_create(MERGE_BY_LINE), g_ptr_array_new_with_free_func(row_destroy),
                     g_hash_table_new(hash_row, same_row),
                     g_hash_table_new_full(NULL, NULL, NULL, sampled_process_destroy)};
    return table;
}

void stack_table_destroy(StackTable *table) {
    if (!table)
        return;
    g_hash_table_unref(table->row_set);
    g_ptr_array_unref(table->rows);
    g_hash_table_unref(table->processes);
    call_tree_destroy(table->tree);
    g_free(table);
}

static void add(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    StackTable *table = context;
    StackRow key = {call_tree_add(table->tree, stack->frames, stack->depth, sample->weight),
                    sampled_process_kept(table->processes, sample->process), sample->label,
                    sample->span};
    StackRow *row = g_hash_table_lookup(table->row_set, &key);
    if (!row) {
        row = g_memdup2(&key, sizeof key);
        text_ref(row->label);
        text_ref(row->span);
        g_ptr_array_add(table->rows, row);
        g_hash_table_add(table->row_set, row);
    }
    row->weight += sample->weight;
    row->samples++;
    row->count += sample->count;
}

StackConsumer stack_table_consumer(StackTable *table) {
    return (StackConsumer){table, add};
}
