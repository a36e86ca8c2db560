// Distinct stacks with their weights, kept apart by process, thread label and span.
#pragma once

#include "profile/call_tree.h"
#include "profile/selection.h"

typedef struct {
    uint32_t node;
    const SampledProcess *process; // the table's own copy
    Text label;
    Text span;
    uint64_t weight;
    uint64_t samples;
    uint64_t count; // the sum of Sample.count
} StackRow;

typedef struct {
    CallTree *tree; // merged by line
    GPtrArray *rows;
    GHashTable *row_set;
    GHashTable *processes;
} StackTable;

StackTable *stack_table_create(void);
void stack_table_destroy(StackTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackTable, stack_table_destroy)

StackConsumer stack_table_consumer(StackTable *table);
