// The cost centres of a profiled build's log, and the stacks that are made of them.
#pragma once

#include "eventlog/contents.h"

typedef struct {
    Recording *recording;
    GHashTable *by_id;
    const Location *root; // stands for the empty stack
    const Location *stack[UINT8_MAX + 1];
} CostCentres;

void cost_centres_init(CostCentres *centres, Recording *recording);
void cost_centres_clear(CostCentres *centres);
// From the payload of an EVENT_COST_CENTRE.
void cost_centres_define(CostCentres *centres, Cursor *cursor);
// Sets the sample's stack, which is never empty, and lasts until the next call.
void cost_centres_read_stack(CostCentres *centres, Cursor *cursor, Sample *out);
